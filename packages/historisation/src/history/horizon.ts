import { RedError } from '@red/core';
import { timestampToIso } from '@red/core/internal';
import type { Horizon } from '../model/records/privacy-records.js';
import type { ControlRecord } from '../model/records/records.js';
import type { RowLayout } from '../model/table/row-layout.js';

function behindHorizon({ table, time }: RowLayout, horizon: Horizon, problem: string): RedError {
  const [business, technical] = [time.show(horizon.business), timestampToIso(horizon.technical)];
  const message = `Retention has removed part of the past of table "${table.name}". ${problem}`;
  return new RedError('BEHIND_HORIZON', message, { details: { table: table.name, business, technical } });
}

/** `refused` says what cannot be done, such as "Nothing can be loaded for". */
export function refuseEarlyDate(
  layout: RowLayout,
  horizon: Horizon | undefined,
  date: string,
  refused: string,
): void {
  if (!horizon || date >= horizon.business) return;
  const { time } = layout;
  const problem = `${refused} ${time.show(date)}: its history starts at ${time.show(horizon.business)}. History is unchanged.`;
  throw behindHorizon(layout, horizon, problem);
}

export function refuseEarlyKnowledge(layout: RowLayout, horizon: Horizon | undefined, stamp: string): void {
  if (!horizon || stamp >= horizon.technical) return;
  const problem = `What was known at ${timestampToIso(stamp)} is gone. Ask from ${timestampToIso(horizon.technical)} on.`;
  throw behindHorizon(layout, horizon, problem);
}

export function refuseEarlyRun(layout: RowLayout, horizon: Horizon | undefined, record: ControlRecord): void {
  const { run, stamp, date } = record;
  if (!horizon || (stamp > horizon.technical && date >= horizon.business)) return;
  const problem = `Run ${run} lies there, and what it replaced is gone. Nothing was changed. Use a correction instead.`;
  throw behindHorizon(layout, horizon, problem);
}
