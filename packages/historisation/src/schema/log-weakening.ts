import type { Table, Transaction } from '@red/core';
import { type Advice, advise, remedy } from '@red/core/internal';
import { finishRun, startRunWithin } from '@red/registry';
import { weakenings } from '../model/table/protection.js';
import type { StoredTable } from '../model/table/stored-table.js';

/** The warning for a load whose definition lacks protection that the stored table has, and keeps. */
export function keptWarnings(stored: StoredTable, given: Table): (Advice & { code: string })[] {
  const kept = weakenings(stored, given).map(({ protection }) => protection);
  if (kept.length === 0) return [];
  const apply = remedy.phrased('apply that', remedy.call('applyTable'));
  const advice = advise`Table "${stored.name}" keeps ${kept.join(', ')}, against this definition. To take a protection away, turn it off in the definition, as with ${remedy.setting('sensitive', false)}, and ${apply}.`;
  return [{ code: 'PROTECTION_KEPT', ...advice }];
}

/** Records in the run log that a table, a mart or a linked table has lost these protections. */
export async function logWeakening(
  tx: Transaction,
  table: string,
  protections: readonly string[],
  user?: string,
): Promise<void> {
  if (protections.length === 0) return;
  const run = await startRunWithin(tx, { kind: 'protection change', table, user });
  const message = `"${table}" has lost ${protections.join(', ')}.`;
  await finishRun(tx, run, { warning: { code: 'PROTECTION_WEAKENED', message } });
}
