import { type Fragment, RedError, type SqlTransaction, sql } from '@red/core';
import {
  advise,
  advisoryLock,
  announceRelations,
  closeGate,
  layers,
  lockBehindGates,
  lockKey,
  markLock,
  remedy,
  waitFor,
} from '@red/core/internal';
import type { Warehouse } from '../definition/warehouse.js';
import { recordScript, type ScriptPart } from './record-script.js';
import { execute, limitLockWaits, scriptText } from './script-text.js';
import { warehouseChecks } from './warehouse-checks.js';

interface Section {
  /** Unset for what a plan does between two changes. */
  readonly change?: { readonly kind: string; readonly summary: string };
  readonly parts: readonly ScriptPart[];
}

/** Turns what a plan sends into a script that makes the same changes later. */
export interface ScriptWriter {
  /** The transaction that the plan must use. */
  readonly tx: SqlTransaction;
  /** Keeps what was sent since the last call. `instead` takes the place of its statements. */
  keep(change?: Section['change'], instead?: Fragment): Promise<void>;
  /** Forgets what was sent since the last call, by a step that found nothing to change. */
  drop(): Promise<void>;
  finish(): Promise<string>;
}

export async function startScript(
  tx: SqlTransaction,
  warehouse: Warehouse,
  firstLock: string,
): Promise<ScriptWriter> {
  const distributed = warehouse.tables.find((table) => table.distributed);
  if (distributed)
    throw notScriptable(
      `Table "${distributed.name}" is distributed, and a script cannot check Citus's workers`,
    );
  const checks = await warehouseChecks(tx, warehouse);
  const recording = recordScript(tx);
  const sections: Section[] = [{ parts: [{ lock: firstLock, shared: false, isMarked: false }] }];

  return {
    tx: recording.tx,
    async keep(change, instead) {
      const parts = await recording.take();
      for (const part of parts) {
        if (!('needsRowsOf' in part)) continue;
        const { schema, name } = part.needsRowsOf;
        const subject = change
          ? `This change cannot be a script: ${change.summary}. It`
          : 'This plan cannot be a script. It';
        throw notScriptable(
          `${subject} works on the stored rows of ${schema}.${name}, and a script holds no rows`,
        );
      }
      sections.push({
        ...(change && { change }),
        parts: instead ? [{ statement: execute(instead) }] : parts,
      });
    },
    async drop() {
      await recording.take();
    },
    async finish() {
      const changes = sections.flatMap(({ change }) => change ?? []);
      const kept = changes.length > 0 ? sections : [];
      const allParts = kept.flatMap(({ parts }) => parts);
      const locks = new Map(
        allParts.flatMap((part) => ('lock' in part ? [[`${part.shared} ${part.lock}`, part] as const] : [])),
      );
      const requestOf = ({ lock, shared }: { lock: string; shared: boolean }) =>
        [lockKey(tx.db, lock), shared] as const;
      const locking = allParts.flatMap((part) => {
        if ('lock' in part) return [execute(advisoryLock(requestOf(part)))];
        if (!('gates' in part)) return [];
        const keys = part.gates.map((name) => lockKey(tx.db, name));
        return [
          execute(announceRelations(part.relations)),
          ...keys.map((key) => execute(waitFor(closeGate(key)))),
          limitLockWaits,
          execute(lockBehindGates(keys, part.relations)),
        ];
      });
      const writers = await writingFunctions(tx);
      const statementsOf = ({ parts }: Section): string[] =>
        parts.flatMap((part) => {
          if (!('statement' in part)) return [];
          return 'calls' in part && !part.calls.some(({ schema, name }) => writers.has(`${schema}.${name}`))
            ? []
            : [part.statement];
        });
      const marks = [...locks.values()].filter(({ isMarked }) => isMarked);

      const ofCodes = changes.some(({ kind }) => kind === 'codes') ? checks.ofAllCodes : [];
      return scriptText(
        changes.map(({ summary }) => summary),
        [...new Set([...locking, limitLockWaits])],
        [
          {
            comment: 'Refuse a warehouse other than the one that was planned for.',
            statements: [...checks.always, ...ofCodes],
          },
          ...kept.map((section) => ({ comment: section.change?.summary, statements: statementsOf(section) })),
          {
            comment: 'Transactions with an older snapshot must notice the change.',
            statements: marks.map((lock) => execute(markLock(tx.db, requestOf(lock)))),
          },
        ],
      );
    },
  };
}

async function writingFunctions(tx: SqlTransaction): Promise<Set<string>> {
  const found = await tx.query<{ name: string }>(sql`
    select nspname || '.' || proname as name from pg_proc join pg_namespace n on n.oid = pronamespace
    where nspname = any(${layers.map(tx.db.schema)}::name[]) and provolatile = 'v'`);
  return new Set(found.map(({ name }) => name));
}

function notScriptable(problem: string): RedError {
  return new RedError(
    'NOT_SCRIPTABLE',
    advise`${problem}. Nothing was changed. Make this change with ${remedy.call('apply')}.`,
  );
}
