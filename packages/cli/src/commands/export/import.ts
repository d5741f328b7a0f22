import { readFile } from 'node:fs/promises';
import { file } from '@red/connectors';
import { defineTable, type Table } from '@red/core';
import { importHistory, storedTables } from '@red/historisation';
import { countOf } from '../../output/describe-values.js';
import { byLines } from '../../output/print-listing.js';
import { loadProgressBar } from '../../output/progress-bar.js';
import { usageError } from '../../session/explain-error.js';
import { tableNotFound } from '../../session/find-table.js';
import type { Session } from '../../session/session.js';
import { findInput } from '../load/load-source.js';

interface ImportFlags {
  readonly table: string;
  readonly definition?: string;
}

export async function importFromFile(session: Session, flags: ImportFlags, given: string): Promise<void> {
  const input = findInput(session, given);
  if (!('path' in input) || input.isFolder)
    throw usageError('Name the file of an export. It cannot be a pipe or a folder.');
  const source = file(input.path);
  const table = await findDefinition(session, flags);
  const result = await importHistory(await session.openOrCreate('to load'), table, source, {
    user: session.user,
    signal: session.signal,
    onProgress: await loadProgressBar(session.output),
  });
  const { versions, runs } = result;
  const subject = `${runs.length > 1 ? 'Runs' : 'Run'} ${runs.join(', ')}`;
  session.output.say(`${subject} imported ${countOf(versions, 'version')} from ${given} into ${table.name}.`);
  await session.printForPrograms(result, byLines(['versions', 'runs'], [[versions, runs.join(' ')]]));
}

/** A file does not say which columns are the key or are personal, so the table is never made from it. */
async function findDefinition(session: Session, { table: name, definition }: ImportFlags): Promise<Table> {
  const configured = (await session.warehouse())?.tables ?? [];
  if (definition !== undefined) {
    if (configured.some((each) => each.name === name))
      throw usageError(`Table "${name}" is defined in the configuration. Leave out --definition.`);
    return defineTable({ ...(await readDefinition(session.path(definition))), name });
  }
  const db = await session.ifExisting(session.openToChange());
  const tables = [...configured, ...(db ? await storedTables(db) : [])];
  const table = tables.find((each) => each.name === name);
  if (table) return table;
  throw tableNotFound(
    name,
    tables,
    ` Where it was exported, save \`red describe ${name} --definition --format json\` in a file, and pass that as --definition.`,
  );
}

async function readDefinition(path: string): Promise<Parameters<typeof defineTable>[0]> {
  const text = await readFile(path, 'utf8');
  try {
    return JSON.parse(text);
  } catch {
    throw usageError(
      'The file of --definition is not JSON. `red describe --definition --format json` prints such a file.',
    );
  }
}
