import { RedError } from '@red/core';
import type { Advice } from '@red/core/internal';
import {
  advise,
  compareText,
  invalidOptions,
  millisecondsOfTimestamp,
  remedy,
  timestampToIso,
} from '@red/core/internal';
import type { RowLayout } from '../model/table/row-layout.js';
import type { StoredColumn } from '../model/table/stored-table.js';
import { showsStatement } from '../model/timeline/apply-statements.js';
import type { IncomingStatement, KeyHistory, Revision } from '../model/timeline/key-history.js';
import { covers, rowAt } from '../model/timeline/key-history.js';
import type { KeyChange } from '../model/timeline/latest-change.js';
import type { Interval } from '../model/timeline/timeline.js';
import type { EditRequest } from './edit-request.js';
import { subjectOf } from './edit-request.js';

/** What the timeline rule has made of an edit, before anything is written. */
export interface Effect {
  readonly statement: IncomingStatement;
  readonly named: readonly StoredColumn[];
  readonly history: KeyHistory;
  readonly revision: Revision;
}

function ineffective(
  request: EditRequest,
  cause: string,
  why: string | Advice,
  details: object = {},
): RedError {
  return new RedError(
    request.isCorrection ? 'CORRECTION_INEFFECTIVE' : 'EDIT_INEFFECTIVE',
    advise`${subjectOf(request)} would not show: ${why}. History is unchanged.`,
    { details: { cause, ...details } },
  );
}

export function noRow(request: EditRequest, { time }: RowLayout, { from, to }: Interval): RedError {
  const period = `from ${time.show(from)} ${to === time.openEnd ? 'on' : `until ${time.show(to)}`}`;
  return ineffective(
    request,
    'absent',
    `the key has no row ${period}. Check the key and the dates, or use put for a new row`,
  );
}

export function erased(request: EditRequest): RedError {
  const why = advise`it has an erased person's key or values, which stay out. Leave them out, or first use ${remedy.call('liftErasure')}`;
  return ineffective(request, 'erased', why);
}

export function refuseConflict(request: EditRequest, last: KeyChange | undefined, since: string): void {
  if (!last || last.stamp <= since) return;
  const knownAt = timestampToIso(last.stamp);
  throw new RedError(
    'EDIT_CONFLICT',
    `${subjectOf(request)} is refused: run ${last.run} changed the key at ${knownAt}, after ${timestampToIso(since)}. ` +
      'History is unchanged. Take a new token with lastChange, read the row again, and decide whether the edit still applies.',
    { details: { run: last.run, knownAt } },
  );
}

/** A time in the future would turn the check off. The caller's clock may be ahead by a little. */
export function refuseFutureToken(since: string, stamp: string): void {
  if (millisecondsOfTimestamp(since) > millisecondsOfTimestamp(stamp) + 1000)
    throw invalidOptions('ifUnchangedSince lies in the future. Pass the token that lastChange gave');
}

/** Refuses an edit that no read would show. One that states what history shows already is kept. */
export function refuseIneffective(request: EditRequest, layout: RowLayout, effect: Effect): void {
  const { statement, named, history, revision } = effect;
  const { from, to } = statement;
  const within = history.versions.filter((version) => version.from < to && version.to > from);
  if (request.kind !== 'put' && !request.isCorrection && within.length === 0)
    throw noRow(request, layout, statement);
  const canLose = statement.date !== layout.openEnd;
  if (canLose && !showsStatement(rowAt(history.versions, revision, from)?.row, statement, layout))
    throw outranked(request, layout, effect);
  if (revision.changed.length > 0) return;

  const shown = canLose ? within.slice(0, 1) : within;
  const differs = (column: StoredColumn): boolean =>
    shown.some(({ row }) => !layout.sameIn((each) => each === column)(row, statement.row as string));
  const columns = named.filter((column) => !column.tracked && differs(column)).map(({ name }) => name);
  if (columns.length === 0) return;
  const why = advise`it changes only "${columns.join('", "')}", and a change of an untracked column opens no version. To correct it, give the column ${remedy.setting('tracked', true)}`;
  throw ineffective(request, 'untracked', why, { columns });
}

/** Only a correction without an end can be outranked. */
function outranked(request: EditRequest, { openEnd }: RowLayout, { statement, history }: Effect): RedError {
  const [run] = history.storedStatements
    .filter((item) => item.date === openEnd && covers(item, statement.from))
    .sort((left, right) => compareText(right.knownFrom, left.knownFrom))
    .map(({ openedRun }) => openedRun);
  const advice = 'A correction with an end holds over it, so give this one an end';
  return run === undefined
    ? ineffective(request, 'outranked', `a delivered row outranks it at its start. ${advice}`)
    : ineffective(
        request,
        'outranked',
        `the correction of run ${run} holds at its start. ${advice}, or reverse that run`,
        { run },
      );
}
