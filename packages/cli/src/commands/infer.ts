import { basename } from 'node:path';
import { usableTableName, words } from '@red/connectors/internal';
import { definitionOf } from '../output/definition-of.js';
import { printDefinition } from '../output/definitions-module.js';
import type { Session } from '../session/session.js';
import { deliveriesIn } from './load/deliveries.js';
import { findInput, type SourceFlags } from './load/load-source.js';
import { newTable, sayNotes } from './load/new-table.js';
import type { TableFlags } from './load/table-flags.js';

export async function infer(session: Session, flags: SourceFlags & TableFlags, given: string): Promise<void> {
  const sources = await deliveriesIn(session, flags, given);
  // The names of a folder's files are often only dates.
  const input = findInput(session, given);
  const ofFolder =
    'path' in input && input.isFolder ? usableTableName(words(basename(input.path))) : undefined;
  const { table, notes } = await newTable(session, sources, { table: ofFolder, ...flags, infer: true }, []);
  await printDefinition(session.output, session.flags.format, definitionOf(table));
  sayNotes(session, notes);
}
