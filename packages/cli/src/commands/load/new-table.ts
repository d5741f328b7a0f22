import type { InferenceNote } from '@red/connectors';
import { type Proposal, proposeTable } from '@red/connectors/internal';
import { defineTable, RedError, reword, type Source, type Table } from '@red/core';
import type { Advice } from '@red/core/internal';
import { type Assignment, joinList } from '../../flag-values.js';
import { definitionOf } from '../../output/definition-of.js';
import { countOf } from '../../output/describe-values.js';
import { shellWord } from '../../output/remedy-wording.js';
import { usageError } from '../../session/explain-error.js';
import { columnNamed, findColumn } from '../../session/find-table.js';
import type { Session } from '../../session/session.js';
import { type FormatFlags, withFileFormats } from './kept-formats.js';
import { settingsOf, type TableFlags, withType } from './table-flags.js';

type NewTableFlags = TableFlags &
  FormatFlags & {
    readonly timeZone?: string | undefined;
    readonly child?: readonly Assignment[];
  };

export interface NewTable {
  readonly table: Table;
  /** What to check in an inferred table, unless a flag has settled it. */
  readonly notes: readonly (Advice & Partial<InferenceNote>)[];
}

/** Defines a table from its files and the flags. Without `--infer`, a column is text unless a flag says otherwise. */
export async function newTable(
  session: Session,
  sources: readonly Source[],
  flags: NewTableFlags,
  known: readonly Table[],
): Promise<NewTable> {
  const settings = [...settingsOf(flags)];
  const { definition, notes, checkTypes } = await propose(
    session,
    flags.infer ? sources : sources.slice(0, 1),
    flags,
  );
  const proposed = withoutLoadFields(defineTable(definition), flags);
  const [, lacking] = flags.from?.find(([column]) => columnNamed(proposed, column) === undefined) ?? [];
  if (lacking !== undefined)
    throw usageError(`The file has nothing named ${JSON.stringify(lacking)}. Check --from.`);
  const declared = settings.reduce((table, { apply }) => apply(table), proposed);
  const typed = withFileFormats(withParentTypes(declared, flags, known), flags);
  // Later loads must read times in the same zone, also if they do not repeat the flag.
  const hasTimes =
    typed.businessTime === 'timestamp' || typed.columns.some(({ type }) => type === 'timestamp');
  const timeZone = (hasTimes && (flags.tableTimeZone ?? flags.timeZone)) || typed.timeZone;
  const domains = flags.domain === undefined ? [] : [{ name: flags.domain }];
  const table = defineTable(definitionOf({ ...typed, timeZone, domains }));
  if (!flags.infer) return { table, notes: [] };
  return {
    table,
    notes: [...notes.filter((note) => isOpen(note, table, flags)), ...(await checkTypes(table))],
  };
}

export function sayNotes({ output, wording }: Session, notes: readonly Advice[]): void {
  for (const note of notes) output.say(`Note: ${reword(note, wording)}`);
}

/** The flag for a key that fits the files. */
export async function proposedKeyFlag(
  session: Session,
  sources: readonly Source[],
  flags: NewTableFlags,
): Promise<string> {
  const { definition } = await propose(session, sources, flags);
  return `--key ${shellWord(joinList(definition.key))}`;
}

function propose(
  { signal, output }: Session,
  sources: readonly Source[],
  flags: NewTableFlags,
): Promise<Proposal> {
  const { table: name, key, infer, from, deleted, dateColumn, sequenceColumn, validity = [] } = flags;
  return proposeTable(sources, {
    ...{ name, key, from, signal, asText: !infer, timeZone: flags.tableTimeZone },
    loadFields: [deleted?.[0], dateColumn, sequenceColumn, ...validity].filter(
      (field) => field !== undefined,
    ),
    onProgress: ({ records }) => output.showStatus(`Looking at ${countOf(records, 'record')}`),
  }).catch((error: unknown) => {
    const isAboutKey =
      error instanceof RedError &&
      error.remedies.some((each) => each.kind === 'option' && each.name === 'key');
    throw isAboutKey ? usageError(error) : error;
  });
}

/** The fields that only mark a deletion, give a row's period or feed a child table are no columns. */
function withoutLoadFields(table: Table, { deleted, validity = [], child = [] }: NewTableFlags): Table {
  const fields = [...(deleted?.slice(0, 1) ?? []), ...validity].map((name) => findColumn(table, name));
  const inKey = fields.find((name) => table.key.includes(name));
  if (inKey !== undefined)
    throw usageError(
      `${JSON.stringify(inKey)} says when a row holds, so it cannot be in the key. Take it out of --key.`,
    );
  const leftOut = [...fields, ...child.map(([list]) => columnNamed(table, list))];
  return { ...table, columns: table.columns.filter(({ name }) => !leftOut.includes(name)) };
}

function hasGivenType(table: Table, name: string, { type = [] }: NewTableFlags): boolean {
  return type.some(([column]) => columnNamed(table, column) === name);
}

/** A reference needs the types of its parent's key. */
function withParentTypes(table: Table, flags: NewTableFlags, known: readonly Table[]): Table {
  let result = table;
  for (const reference of table.references) {
    const parent = [table, ...known].find(({ name }) => name === reference.table);
    for (const [index, column] of reference.columns.entries()) {
      const type = parent?.columns.find(({ name }) => name === parent.key[index])?.type;
      if (type && !hasGivenType(table, column, flags)) result = withType(result, column, type);
    }
  }
  return result;
}

function isOpen({ code, columns }: InferenceNote, table: Table, flags: NewTableFlags): boolean {
  const about = table.columns.filter(({ name }) => columns.some((each) => columnNamed(table, each) === name));
  if (code === 'LOOKS_PERSONAL') return about.some(({ personal }) => !personal);
  if (code === 'KEPT_AS_TEXT')
    return (
      about.length === 0 ||
      about.some(({ name, type }) => type === 'text' && !hasGivenType(table, name, flags))
    );
  return code !== 'NO_TIME_ZONE' || about.some(({ type }) => type === 'timestamp');
}
