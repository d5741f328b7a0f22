import { compareText } from '@red/core/internal';
import type { Counts } from '../model/records/records.js';
import { type Damage, type Ending, holdReasons } from './hold-reasons.js';
import { countEnded, countEndedSince, endMissingKeys, findMissingKeys } from './missing-keys.js';
import type { OpenLoad } from './open-load.js';
import type { LoadPlan } from './plan/load-plan.js';
import type { Resumed } from './resume-source.js';
import type { Scan } from './scan-delivery.js';

const leastRejectsToHoldPoll = 10;
/** People often save a file without its final line end. A program that writes a larger one is consistent. */
const maxBytesByHand = 64 * 1024;

/**
 * Says why a delivery that has been read looks broken. Unless that holds it, it ends the keys that a full delivery
 * lacks, and gives their number.
 */
export async function judgeDelivery(
  scan: Scan,
  { run: { group }, replacedAt, resumed }: OpenLoad,
  read: Counts,
  recognised: number,
): Promise<{ readonly reasons: string[]; readonly ended: number }> {
  const { plan, run, ledger } = scan;
  const missing = await findMissingKeys(scan, recognised, read.deleted);
  const mayLack = (run.scope || plan.endsMissing) && (missing.keys.length > 0 || replacedAt);
  const damage = {
    keyless: mayLack ? ledger.keylessRejects() : 0,
    ...(await signsOfCut(scan, group, Boolean(mayLack))),
  };

  // One that keeps an earlier place ends no key that a later delivery has, so only its effect tells how many it ends.
  if (mayLack && run.arrival) {
    const ended = await endMissingKeys(scan, missing.keys);
    const ending = await countEndedSince(scan, replacedAt ?? run.stamp);
    return { reasons: holdReasons(plan, read, ending, damage), ended };
  }
  const ending =
    mayLack && (damage.keyless > 0 || damage.cutOff) ? await countEnded(scan, read.deleted) : missing;
  const reasons = resumed
    ? pollHoldReasons(plan, resumed, read, ending, damage)
    : holdReasons(plan, read, ending, damage);
  return { reasons, ended: reasons.length > 0 && !plan.force ? 0 : await endMissingKeys(scan, missing.keys) };
}

/** A poll brings just the rows that changed, so a few bad ones are no sign of a broken source, and must not stop the next. */
function pollHoldReasons(
  plan: LoadPlan,
  { isPartial, isRereading }: Resumed,
  read: Counts,
  ending: Ending,
  damage: Damage,
): string[] {
  const areFew = read.rejected < (isPartial || isRereading ? leastRejectsToHoldPoll : 2);
  // An empty source is suspect only where that would end keys.
  const mode = plan.endsMissing && ending.alive > 0 ? 'full' : 'delta';
  return holdReasons({ ...plan, mode }, areFew ? { ...read, rejected: 0 } : read, ending, damage);
}

async function signsOfCut(
  { plan, extract, stores, domain, run }: Scan,
  group: number,
  mayLack: boolean,
): Promise<Pick<Damage, 'cutOff' | 'largeAndCutOff'>> {
  const isLarge = (extract.totalBytes ?? 0) > maxBytesByHand;
  if (extract.hasFinalLineEnd?.() !== false || !(mayLack || isLarge))
    return { cutOff: false, largeAndCutOff: false };
  const files = (await stores.control.list({ domain }))
    .filter(({ mode, reading }) => mode === plan.mode && reading?.finalLineEnd !== undefined)
    .sort((left, right) => compareText(left.date, right.date));
  const standing = files.filter(({ reversedBy }) => !reversedBy);
  // The one that it replaces, else the one before it, else the next.
  const forerunner =
    files.findLast((record) => record.group === group) ??
    standing.findLast(({ date }) => date <= run.date) ??
    standing[0];
  const cutOff = forerunner?.reading?.finalLineEnd === true;
  return {
    cutOff,
    largeAndCutOff: cutOff && isLarge && standing.every(({ reading }) => reading?.finalLineEnd),
  };
}
