import { type Fragment, RedError, type SqlTransaction, sql } from '@red/core';
import {
  advise,
  advisoryLock,
  layers,
  lockKey,
  markLock,
  remedy,
  transactionSettings,
  withLiterals,
} from '@red/core/internal';
import type { Warehouse } from '../definition/warehouse.js';
import { recordScript, type ScriptPart } from './record-script.js';
import { silently } from './state-check.js';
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

/** Readers queue behind DDL that waits for a lock, so that wait is short unless the session has its own limit. */
const lockTimeout = sql`
  select set_config('lock_timeout', '5s', true) where current_setting('lock_timeout') = '0'`;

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
        parts: instead ? [{ statement: withLiterals(instead) }] : parts,
      });
    },
    async drop() {
      await recording.take();
    },
    async finish() {
      const changes = sections.flatMap(({ change }) => change ?? []);
      const kept = changes.length > 0 ? sections : [];
      const locks = new Map(
        kept.flatMap(({ parts }) =>
          parts.flatMap((part) => ('lock' in part ? [[`${part.shared} ${part.lock}`, part] as const] : [])),
        ),
      );
      const requestOf = ({ lock, shared }: { lock: string; shared: boolean }) =>
        [lockKey(tx.db, lock), shared] as const;
      const writers = await writingFunctions(tx);
      const statementsOf = ({ parts }: Section): string[] =>
        parts.flatMap((part) => {
          if (!('statement' in part)) return [];
          return 'calls' in part && !part.calls.some(({ schema, name }) => writers.has(`${schema}.${name}`))
            ? []
            : [part.statement];
        });
      const marks = [...locks.values()].filter(({ isMarked }) => isMarked);

      return [
        block(
          [
            'Made by RED. Run it with: psql -v ON_ERROR_STOP=1 -f FILE',
            ...changes.map(({ summary }) => `- ${summary}`),
          ],
          [
            'begin isolation level read committed',
            "set local client_encoding = 'UTF8'",
            ...transactionSettings.map(withLiterals),
          ],
        ),
        block(
          ['Wait for the loads and edits that must not run meanwhile.'],
          [
            ...[...locks.values()].map((lock) => silently(advisoryLock(requestOf(lock)))),
            silently(lockTimeout),
          ],
        ),
        block(
          ['Refuse a warehouse other than the one that was planned for.'],
          [...checks.always, ...(changes.some(({ kind }) => kind === 'codes') ? checks.ofAllCodes : [])],
        ),
        ...kept.map((section) =>
          block(section.change ? [section.change.summary] : [], statementsOf(section)),
        ),
        block(
          ['Transactions with an older snapshot must notice the change.'],
          marks.map((lock) => silently(markLock(tx.db, requestOf(lock)))),
        ),
        'commit;\n',
      ]
        .filter(Boolean)
        .join('\n');
    },
  };
}

async function writingFunctions(tx: SqlTransaction): Promise<Set<string>> {
  const found = await tx.query<{ name: string }>(sql`
    select nspname || '.' || proname as name from pg_proc join pg_namespace n on n.oid = pronamespace
    where nspname = any(${layers.map(tx.db.schema)}::name[]) and provolatile = 'v'`);
  return new Set(found.map(({ name }) => name));
}

function block(comments: readonly string[], statements: readonly string[]): string {
  if (statements.length === 0) return '';
  // A line end in a name would end the comment, and a comment at the end of a statement would hide the semicolon.
  const heading = comments.map((comment) => `-- ${comment.replace(/\p{Cc}/gu, ' ')}\n`);
  const ended = statements
    .map((statement) => statement.trim())
    .map((text) => `${text}${/--[^\n]*$/.test(text) ? '\n' : ''};\n`);
  return [...heading, ...ended].join('');
}

function notScriptable(problem: string): RedError {
  return new RedError(
    'NOT_SCRIPTABLE',
    advise`${problem}. Nothing was changed. Make this change with ${remedy.call('apply')}.`,
  );
}
