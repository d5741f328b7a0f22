import { type MemoryTransaction, type SqlDatabase, sql } from '@red/core';
import { undoablePut } from '@red/core/internal';
import {
  always,
  asJson,
  asJsonBy,
  asName,
  asText,
  type Redactor,
  type TextKind,
  type TextPlace,
} from '@red/surrogate-keys/internal';
import type { NewLogEntry } from '../runs/log-entry.js';
import { runState } from '../runs/memory/run-state.js';
import { runTables } from '../runs/postgres/runs-format.js';
import type { RunFile, RunParameters } from '../runs/run.js';
import type { RunLabels } from '../runs/run-labels.js';

/** Most entries have one of these codes, and only RED's own words and figures. */
export const plainCodes = ['RUN_STARTED', 'RUN_DONE', 'RUN_SKIPPED'];

/** RED finds its own runs by these parameters, which are names or numbers of things, and by `landedAs`. */
const ownParameters = [
  'businessDomain',
  'job',
  'mart',
  'loadedBy',
  'retryOf',
  'fileModifiedAt',
  'fileSize',
  'skippedRecords',
];

function redactParameters(given: RunParameters, redactor: Redactor, kind: TextKind): RunParameters {
  const entries = Object.entries(given).flatMap(([name, value]) => {
    if (name === 'landedAs') return [[name, redactor.name(String(value))]];
    // An application may use these names too, for any text.
    const isOwn = ownParameters.includes(name) && (typeof value === 'number' || /^\w+$/.test(String(value)));
    return isOwn ? [[name, value]] : Object.entries(redactor.json({ [name]: value }, kind));
  });
  return Object.fromEntries(entries);
}

/** The same rules as in `runPlaces`. */
export function redactLabels<Run extends RunLabels & { readonly checksum?: string | undefined }>(
  run: Run,
  redactor: Redactor,
  kind: TextKind,
): Run {
  const { factFamily, parserVersion, channel, checksum, user, parameters } = run;
  const label = (text: string | undefined): string | undefined => text && redactor.text(text, 'any');
  const labels = {
    factFamily: label(factFamily),
    parserVersion: label(parserVersion),
    channel: label(channel),
    checksum: label(checksum),
    user: user && redactor.text(user, kind),
    parameters: parameters && redactParameters(parameters, redactor, kind),
  };
  return { ...run, ...JSON.parse(JSON.stringify(labels)) };
}

export function redactFile({ name, target }: RunFile, redactor: Redactor): RunFile {
  return { name: redactor.name(name), target: redactor.name(target, 'shared') };
}

export function redactEntry<Entry extends NewLogEntry>(
  entry: Entry,
  redactor: Redactor,
  kind: TextKind,
): Entry {
  if (plainCodes.includes(entry.code)) return entry;
  return {
    ...entry,
    code: redactor.text(entry.code, 'shared'),
    message: redactor.text(entry.message, 'any'),
    details: redactor.json(entry.details, kind),
  };
}

export function runPlaces(db: SqlDatabase, tables: readonly string[]): TextPlace[] {
  const { run, group, log, dataset } = runTables(db);
  const label = always('any', asText);
  return [
    {
      relation: run,
      about: sql`table_name = any(${tables}::text[])`,
      columns: {
        ...{ fact_family: label, parser_version: label, channel: label, checksum: label },
        user_name: asText,
        parameters: asJsonBy(redactParameters),
      },
    },
    {
      relation: group,
      columns: { file_name: asName, file_target: (target, redactor) => redactor.name(target, 'shared') },
    },
    {
      relation: log,
      where: sql`code <> all(${plainCodes}::text[])`,
      about: sql`(select table_name = any(${tables}::text[]) from ${run} where id = stored.run)`,
      columns: { code: always('shared', asText), message: label, details: asJson },
    },
    { relation: dataset, columns: { description: always('shared', asText) } },
  ];
}

export function redactRunsInMemory(
  tx: MemoryTransaction,
  redactor: Redactor,
  tables: readonly string[],
): void {
  const { runs, log, datasets } = runState(tx.db);
  const kindOf = (run: number): TextKind =>
    tables.includes(runs.get(run)?.info.table ?? '') ? 'about' : 'any';
  for (const [id, stored] of runs) {
    const { file } = stored.info;
    const info = {
      ...redactLabels(stored.info, redactor, kindOf(id)),
      ...(file && { file: redactFile(file, redactor) }),
    };
    undoablePut(tx, runs, id, { ...stored, info });
  }
  for (const [index, entry] of log.entries()) {
    log[index] = redactEntry(entry, redactor, kindOf(entry.run));
    tx.onRollback(() => log.splice(index, 1, entry));
  }
  for (const [name, { description, tables }] of datasets)
    if (description)
      undoablePut(tx, datasets, name, { tables, description: redactor.text(description, 'shared') });
}
