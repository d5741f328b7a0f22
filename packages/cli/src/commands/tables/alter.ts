import { isDeepStrictEqual } from 'node:util';
import type { Table } from '@red/core';
import { applyTable } from '@red/historisation';
import { usageError } from '../../session/explain-error.js';
import { findTable } from '../../session/find-table.js';
import type { Session } from '../../session/session.js';
import { settingsOf, type TableFlags } from '../load/table-flags.js';

export async function alter(session: Session, flags: TableFlags, name: string): Promise<void> {
  const settings = [...settingsOf(flags)];
  if (settings.length === 0) throw usageError('Say what to change, as with --personal name.');
  const db = await session.openToChange();
  const stored = await findTable(db, name);
  if ((await session.warehouse())?.tables.some((each) => each.name === name))
    throw usageError(`Table "${name}" is in red.config.ts. Change it there, and run \`red apply\`.`);

  let table: Table = stored;
  const added: string[] = [];
  for (const { words, apply } of settings) {
    const next = apply(table);
    if (!isDeepStrictEqual(next, table)) added.push(words);
    table = next;
  }
  if (added.length === 0) return session.output.say(`Table ${name} has these settings already.`);
  await applyTable(db, table, { keepProtection: true });
  session.output.say(`Table ${name} now has ${added.join(' ')}.`);
  if (!isDeepStrictEqual(table.checks, stored.checks))
    session.output.say('A new check applies to later changes. The stored rows were not checked.');
}
