import { type Database, RedError, transact } from '@red/core';
import { joinTransaction, retryOnDeadlock } from '@red/core/internal';
import { dropColumn, dropTable } from '@red/historisation';
import { dropMart } from '@red/security-views';
import { describeNames } from '../../output/describe-values.js';
import { byProperties } from '../../output/print-listing.js';
import { confirm } from '../../session/confirm.js';
import { findRelation, readCatalogue } from '../../session/find-relation.js';
import { findColumn, findTable } from '../../session/find-table.js';
import type { Session } from '../../session/session.js';
import { type Loss, lossOfColumn, lossOfRelation } from './drop-loss.js';

interface DropFlags {
  readonly column?: string;
  readonly mart?: boolean;
  readonly cascade?: boolean;
  readonly dryRun?: boolean;
}

export async function drop(session: Session, flags: DropFlags, name: string): Promise<void> {
  const { output } = session;
  const db = await session.openToChange();
  const loss = await findLoss(session, db, flags, name);
  const what = loss.column === undefined ? `${loss.kind} ${name}` : `column ${loss.column} of table ${name}`;
  if (loss.marts.length > 0 && !flags.cascade) {
    throw new RedError(
      'CHANGE_BLOCKED',
      `The ${what} is read by these marts: ${describeNames(loss.marts)}. Nothing was changed. Pass --cascade to drop them too.`,
    );
  }

  const { consequences, ...result } = loss;
  for (const sentence of consequences) output.say(sentence);
  if (!flags.dryRun) {
    await confirm(session, 'A drop');
    await destroy(session, db, loss, flags);
  }
  output.say(flags.dryRun ? 'This was a dry run. Nothing was changed.' : `Dropped the ${what}.`);
  if (!flags.dryRun && (await isConfigured(session, loss)))
    output.say('The configuration still has it. Remove it there too.');
  const printed = { ...result, dropped: !flags.dryRun };
  await session.printForPrograms(printed, byProperties([printed], ['kind', 'name', 'column', 'dropped']));
}

async function findLoss(session: Session, db: Database, flags: DropFlags, name: string): Promise<Loss> {
  if (flags.column !== undefined) {
    const table = await findTable(db, name);
    return lossOfColumn(table, findColumn(table, flags.column));
  }
  const catalogue = await readCatalogue(db);
  return lossOfRelation(db, catalogue, findRelation(catalogue, name, flags.mart ?? false), session.signal);
}

/** The marts and what they read go together, or nothing does. */
async function destroy({ signal }: Session, db: Database, loss: Loss, { cascade }: DropFlags): Promise<void> {
  const { kind, name, column, marts } = loss;
  if (column !== undefined) return dropColumn(db, name, column);
  const dropItself = (on: Database): Promise<void> =>
    kind === 'mart' ? dropMart(on, name) : dropTable(on, name, { cascade });
  if (marts.length === 0) return dropItself(db);
  await retryOnDeadlock(() =>
    transact(
      db,
      async (tx) => {
        const joined = joinTransaction(tx);
        for (const mart of marts.toReversed()) await dropMart(joined, mart);
        await dropItself(joined);
      },
      { signal, restartable: true },
    ),
  );
}

async function isConfigured(session: Session, { kind, name, column }: Loss): Promise<boolean> {
  const { tables = [], marts = [] } = (await session.warehouse()) ?? {};
  if (kind === 'mart') return marts.some((mart) => mart.name === name);
  const table = tables.find((each) => each.name === name);
  return table?.columns.some((each) => column === undefined || each.name === column) ?? false;
}
