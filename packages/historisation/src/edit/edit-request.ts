import type { Table } from '@red/core';
import { invalidOptions } from '@red/core/internal';
import type { RowLayout } from '../model/table/row-layout.js';
import type { Interval } from '../model/timeline/timeline.js';

export type Values = Readonly<Record<string, unknown>>;

/** An edit or a correction, with its options checked as far as they can be without the stored table. */
export interface EditRequest {
  readonly kind: 'put' | 'update' | 'remove';
  readonly table: Table;
  /** The whole row for `put`, and otherwise the key. */
  readonly values: Values;
  readonly set?: Values | undefined;
  readonly domain: string;
  readonly from?: string | Date | undefined;
  readonly to?: string | Date | undefined;
  readonly user?: string | undefined;
  readonly reason?: string | undefined;
  readonly ifUnchangedSince?: string | Date | undefined;
  readonly signal?: AbortSignal | undefined;
  /** It comes from `correct`, so it has the table to itself, and without an end it ranks as a delta. */
  readonly isCorrection?: boolean;
}

/** How messages name it. */
export function subjectOf({ table, isCorrection }: EditRequest): string {
  return `The ${isCorrection ? 'correction' : 'edit'} of table "${table.name}"`;
}

/** Where an edit stands in time. */
export interface EditPlan extends Interval {
  readonly mode: 'edit' | 'correction' | 'delta';
  /** The business date of its run. */
  readonly date: string;
  /** The date that its statement ranks by. */
  readonly rankDate: string;
}

export function planEdit({ time, ownValidity }: RowLayout, request: EditRequest): EditPlan {
  const from = request.from === undefined ? time.now() : time.option('from', request.from);
  const end = request.to === undefined ? undefined : time.option('to', request.to, true);
  const { to } =
    end === undefined || (request.isCorrection && end === time.openEnd) ? time.covered(from) : { to: end };
  if (to <= from)
    throw invalidOptions(`${request.isCorrection ? 'A correction' : 'An edit'} must end after it starts`);
  if (!request.isCorrection) return { mode: 'edit', from, to, date: from, rankDate: time.openEnd };
  if (end !== undefined && end !== time.openEnd)
    return { mode: 'correction', from, to, date: from, rankDate: time.openEnd };
  // Rows with their own validity rank by the day of their delivery.
  const date = ownValidity ? time.now() : from;
  return { mode: 'delta', from, to, date, rankDate: date };
}
