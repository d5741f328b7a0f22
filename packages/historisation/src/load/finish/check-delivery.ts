import { compareText } from '@red/core/internal';
import type { Counts } from '../../model/records/records.js';
import type { AdmittedLoad, Target } from '../admit/open-targets.js';
import type { LostValues } from '../apply/lost-values.js';
import type { LoadPlan } from '../plan/load-plan.js';
import type { OpenLoad } from '../receive/open-load.js';
import type { CursorReading } from '../receive/resume-source.js';
import type { RecordTally } from '../tally/record-tally.js';
import { type Damage, holdReasons } from './hold-reasons.js';
import { type EndedKeys, findThresholds, type Thresholds } from './hold-thresholds.js';
import type { MissingKeys } from './missing-keys.js';

/** Polls and change logs bring only what changed, often a handful of records, so a few bad ones show no broken source. */
const minRejectsAmongChanges = 10;
/** People often save a file without its final line end. A larger file comes from a program, which is consistent. */
const maxBytesByHand = 64 * 1024;

/** What the other stages have found out about a delivery. */
interface Findings {
  /** It is a poll, and an earlier one was held for some of the same bad rows. */
  readonly wasHeld: boolean;
  readonly lostValues: LostValues;
}

/**
 * Gives the reasons, if any, why a delivery that has been read looks broken. Unless they hold it, it also ends the keys
 * that a full delivery lacks. `ended` is their number, which `counts` does not include.
 */
export async function checkDelivery(
  load: AdmittedLoad,
  target: Target,
  tally: RecordTally,
  missingKeys: MissingKeys,
  findings: Findings,
): Promise<{ readonly counts: Counts; readonly reasons: string[]; readonly ended: number }> {
  const { plan, replacedAt, cursorReading } = load;
  const { run } = target;
  const counts = tally.counts(load.comparison?.unchanged);
  const missing = await missingKeys.find(counts);
  if (plan.neverHeld) return { counts, reasons: [], ended: await missingKeys.end(missing.keys) };
  const mayEndKeys = Boolean((run.scope || plan.endsMissing) && (missing.keys.length > 0 || replacedAt));
  const lastRecord = load.extract.detectsCutRecords
    ? 'none'
    : findings.lostValues.effectOfLast(tally.length - 1);
  const damage = {
    keyless: mayEndKeys ? tally.keylessRejects() : 0,
    wiped: findings.lostValues.wiped(),
    delivered: load.extract.transformed?.read ?? counts.read,
    ...(await signsOfCut(load, target, mayEndKeys, lastRecord)),
  };

  // A replay in which every record is still bad is held, so that its rejects stay with their run.
  const areFew = plan.changeLog && plan.replays === undefined && counts.rejected < minRejectsAmongChanges;
  // Items that are rejected with their parent have counted there.
  const own = {
    ...counts,
    rejected: Math.max(0, counts.rejected - (load.childRecords?.countRejected() ?? 0)),
  };
  const judge = async (endedKeys: EndedKeys): Promise<string[]> => {
    const thresholds = await findThresholds(target, endedKeys);
    return cursorReading
      ? pollHoldReasons(plan, cursorReading, own, endedKeys, damage, thresholds, findings)
      : holdReasons(plan, areFew ? { ...counts, rejected: 0 } : own, endedKeys, damage, thresholds);
  };

  // It ends no key that a later delivery or an edit holds, so only writing it shows how many it ends.
  if (mayEndKeys && (run.arrival || missing.mayBeCorrected)) {
    const ended = await missingKeys.end(missing.keys);
    const since = (run.arrival && replacedAt) || run.stamp;
    return { counts, reasons: await judge(await missingKeys.countEndedSince(since)), ended };
  }
  const needsExactCount = mayEndKeys && (damage.keyless > 0 || damage.cutOff);
  const reasons = await judge(needsExactCount ? await missingKeys.count(counts.deleted) : missing);
  const isHeld = reasons.length > 0 && !plan.force;
  return { counts, reasons, ended: isHeld ? 0 : await missingKeys.end(missing.keys) };
}

/** Many bad rows hold a poll once, so that somebody hears of them. After that they must not keep good changes waiting. */
function pollHoldReasons(
  plan: LoadPlan,
  { isPartial, isRereading }: CursorReading,
  counts: Counts,
  endedKeys: EndedKeys,
  damage: Damage,
  thresholds: Thresholds,
  { wasHeld }: Findings,
): string[] {
  const areFew = counts.rejected < (isPartial || isRereading ? minRejectsAmongChanges : 2);
  const hasGoodChanges = counts.added + counts.changed + counts.deleted + endedKeys.ended > 0;
  const judged = areFew || (wasHeld && hasGoodChanges) ? { ...counts, rejected: 0 } : counts;
  // An empty source is suspect only where it would end keys.
  const mode = plan.endsMissing && endedKeys.alive > 0 ? 'full' : 'delta';
  return holdReasons({ ...plan, mode }, judged, endedKeys, damage, thresholds);
}

/** A file without a final line end looks cut off if the feed's previous file had one. */
async function signsOfCut(
  { plan, extract, run: { group } }: OpenLoad,
  { stores, domain }: Target,
  mayEndKeys: boolean,
  lastRecord: ReturnType<LostValues['effectOfLast']>,
): Promise<Pick<Damage, 'cutOff' | 'cutInValue'>> {
  const isLarge = (extract.totalBytes ?? 0) > maxBytesByHand;
  if (extract.hasFinalLineEnd?.() !== false || !(mayEndKeys || isLarge || lastRecord !== 'none'))
    return { cutOff: false, cutInValue: false };
  const files = (await stores.control.list({ domain, modes: [plan.mode] }))
    .filter(({ reading }) => reading?.finalLineEnd !== undefined)
    .sort((left, right) => compareText(left.date, right.date));
  const unreversed = files.filter(({ reversedBy }) => !reversedBy);
  // The file that this one replaces, or else the one before it, or else the next.
  const previous =
    files.findLast((record) => record.group === group) ??
    unreversed.findLast(({ date }) => date <= plan.date) ??
    unreversed[0];
  const cutOff = previous?.reading?.finalLineEnd === true;
  // One earlier file is too few to know the sender's habit, so a small file must then show a shortened value.
  const isSuspect =
    isLarge || lastRecord === 'shortens' || (lastRecord === 'changes' && unreversed.length > 1);
  return {
    cutOff,
    cutInValue: cutOff && isSuspect && unreversed.every(({ reading }) => reading?.finalLineEnd),
  };
}
