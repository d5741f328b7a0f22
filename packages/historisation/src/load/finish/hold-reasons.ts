import { RedError } from '@red/core';
import { advise, remediesOfReason, remedy } from '@red/core/internal';
import type { Counts, RejectRecord } from '../../model/records/records.js';
import type { LoadPlan } from '../plan/load-plan.js';
import {
  type EndedKeys,
  endsOverLimit,
  howUnusual,
  rejectsOverLimit,
  type Thresholds,
} from './hold-thresholds.js';

const maxDaysAhead = 400;
/** The reasons of `holdReasons` that a table with many short-lived keys meets every day. */
const aboutEndedKeys = /^it (?:is empty|would end \d+ of)/;

/** Signs that a delivery is not whole. */
export interface Damage {
  /** The number of records without a readable key. */
  readonly keyless: number;
  /** The columns that a delta lacks, and the number of keys that have a stored value there. */
  readonly wiped: { readonly columns: readonly string[]; readonly keys: number };
  /** It lacks the final line end that the delivery before it had. */
  readonly cutOff: boolean;
  /** No other file of its feed lacked one, and its last value may be cut. That counts even if it ends no key. */
  readonly cutInValue: boolean;
  /** The number of records that the source had, before any transform. */
  readonly delivered: number;
}

/** Why a delivery looks broken. */
export function holdReasons(
  plan: LoadPlan,
  counts: Counts,
  keys: EndedKeys,
  { keyless, wiped, cutOff, cutInValue, delivered }: Damage,
  { hold, usual }: Thresholds,
): string[] {
  const [{ read, rejected }, { alive, ended, lacking }] = [counts, keys];
  const { mode, expectedRows } = plan;
  const unusual = usual && howUnusual(keys, counts, usual);
  const endsTooMany = unusual !== undefined || endsOverLimit(keys, hold);
  const rejectsTooMany = rejectsOverLimit(counts, hold, plan.replays !== undefined);
  const unlikeUsual = unusual && !endsOverLimit(keys, hold) ? `, ${unusual}` : '';
  const lacks = `${lacking} ${lacking === 1 ? 'key' : 'keys'} that it lacks`;
  // Where too many keys end, that reason is enough.
  const lacksKeys = read > 0 && lacking > 0 && !endsTooMany;
  return [
    mode === 'full' &&
      read === 0 &&
      !hold.allowEmpty &&
      !plan.parent &&
      `it is empty${delivered > 0 ? ' after the transform' : ''}`,
    (read > 0 || !!plan.parent) && endsTooMany && `it would end ${ended} of ${alive} keys${unlikeUsual}`,
    read > 0 && rejectsTooMany && `${rejected} of its ${read} records are rejected`,
    lacksKeys &&
      keyless > 0 &&
      `it would end ${lacks}, while no key can be read in ${keyless} of its records`,
    lacksKeys &&
      cutOff &&
      `it would end ${lacks}, and looks cut off: the delivery before it had a final line end, and it has none`,
    lacking === 0 &&
      cutInValue &&
      'it looks cut off: every file before it had a final line end, and it has none',
    wiped.keys > 0 &&
      `it lacks ${wiped.columns.map((name) => JSON.stringify(name)).join(', ')}, so ${wiped.keys} of its keys would lose ` +
        'a stored value (a record of a delta replaces the whole row, so it must give each value, or null)',
    expectedRows !== undefined &&
      delivered !== expectedRows &&
      `it has ${delivered} records where ${expectedRows} are expected`,
    isFarAhead(plan) && `its business date is more than ${maxDaysAhead} days ahead`,
  ].filter((reason) => reason !== false);
}

/** A replay has the date of a load that was accepted. */
function isFarAhead({ date, today, replays }: LoadPlan): boolean {
  const days = (Date.parse(date.slice(0, 10)) - Date.parse(today.slice(0, 10))) / 86_400_000;
  return days > maxDaysAhead && replays === undefined;
}

function describeReject({ line, column, reason }: Pick<RejectRecord, 'line' | 'column' | 'reason'>): string {
  return column === undefined ? `line ${line} ${reason}` : `line ${line}, column "${column}" ${reason}`;
}

export function deliveryHeld(
  plan: LoadPlan,
  run: number,
  reasons: readonly string[],
  counts: Counts,
  rejects: readonly RejectRecord[],
  checks: readonly string[],
): RedError {
  // A record that is only flagged shows why the delivery is held only if it fails one of these checks.
  const first = rejects
    .filter(({ code, reason }) => code !== 'FLAGGED' || checks.some((check) => reason.includes(`"${check}"`)))
    .sort((left, right) => left.line - right.line)
    .slice(0, 3);
  // A replay numbers its records from 1, so these are not the lines of the original file.
  const describe = (reject: RejectRecord): string =>
    plan.replays === undefined
      ? describeReject(reject)
      : describeReject(reject).replace(/^line/, 'its record');
  const examples = {
    message: first.length > 0 ? ` (${first.map(describe).join('; ')})` : '',
    remedies: remediesOfReason(first.map(({ reason }) => reason).join()),
  };
  const look = first.length > 0 ? advise`See ${{ kind: 'listRejects', run }}, then load` : 'Load';
  const ifUsual = reasons.some((reason) => aboutEndedKeys.test(reason))
    ? advise` If such deliveries are usual for the table, set its ${remedy.setting('hold')}.`
    : '';
  const advice =
    plan.replays === undefined
      ? advise`${look} a fixed delivery, or pass ${remedy.option('force', true)}. ${{ kind: 'release', run }}.${ifUsual}`
      : 'Its rejects stay open: fix or discard them.';
  return new RedError(
    'DELIVERY_HELD',
    advise`${plan.subject} is held: ${reasons.join(', and ')}${examples}. History is unchanged. ${advice}`,
    {
      details: {
        run,
        reasons,
        counts,
        ...(checks.length > 0 && { checks }),
        rejects: first.map(({ line, column, code }) => ({ line, column, code })),
      },
    },
  );
}
