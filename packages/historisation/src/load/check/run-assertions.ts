import { RedError, type TableCheck } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import { findOffenders, type WrittenRun } from '../../checks/find-offenders.js';
import { fewKeys } from '../../history/find-duplicates.js';
import { inBatches } from '../../model/batches.js';
import {
  type CheckFailure,
  checkFailed,
  isRowCheck,
  type RowCheck,
} from '../../model/checks/check-failure.js';
import type { Gain } from '../../model/checks/gains.js';
import { negated, sum, totalProblem } from '../../model/checks/totals.js';
import { keysIn, type TouchedKeys } from '../../model/timeline/touched-keys.js';
import type { AdmittedLoad, Target } from '../admit/open-targets.js';
import type { SuspectKeys } from '../apply/suspect-keys.js';
import { sourceChanged } from '../classify/read-postponed.js';
import { KeySet } from '../tally/key-set.js';
import type { RecordTally } from '../tally/record-tally.js';
import { findTotals } from './find-totals.js';
import { marksOf, RecordsMarked } from './marked-records.js';
import type { RecordChecker } from './record-checker.js';

/** A load that has written all that it will, with what its assertions need to know of its records. */
export interface WrittenLoad {
  readonly load: AdmittedLoad;
  readonly target: Target;
  readonly tally: RecordTally;
  readonly checker: RecordChecker;
  readonly touched: TouchedKeys;
  readonly suspects: SuspectKeys;
}

type Checked = WrittenLoad & { readonly written: WrittenRun };

/** A record that is rejected for itself must not take along another with the same unique value, so those come last. */
const order: readonly RowCheck['kind'][] = ['rule', 'references', 'unique'];
const maxRounds = 100;
const recentLoads = 100;

/**
 * Runs the assertions of a transaction's loads, over the tables as all of them leave those. It throws `RecordsMarked` if it
 * finds records to reject or to flag. Otherwise it gives, for each load, the totals and queries that it fails.
 */
export async function runAssertions(loads: readonly WrittenLoad[]): Promise<CheckFailure[][]> {
  const all = loads.map((each): Checked => {
    const { load, target, checker, suspects } = each;
    const { checksum } = marksOf(load.delivery);
    if (checksum !== undefined && checksum !== load.extract.checksum()) throw sourceChanged(load.plan);
    return { ...each, written: { ...target, suspects: suspects.toArray(), rules: checker.rulesForHistory } };
  });
  // Of two deliveries for one table, the later gives way.
  const tasks = order.flatMap((kind) =>
    all
      .toReversed()
      .flatMap((each) =>
        (each.target.layout.table.checks ?? [])
          .filter(isRowCheck)
          .flatMap((check) => (check.kind === kind ? { each, check } : [])),
      ),
  );

  let marked: RecordsMarked | undefined;
  // A rejected key keeps its old row, which another new row may collide with. Its children may lack their parent.
  for (let rounds = 1, isSettled = false; !isSettled; rounds++) {
    isSettled = true;
    for (const { each, check } of tasks.filter(({ check }) => check.onFail === 'reject')) {
      const offenders = await findOffenders(each.written, check);
      if (offenders.length === 0) continue;
      marked = new RecordsMarked(unsettled(each, check));
      if (!mark(each, check, offenders) || rounds > maxRounds) throw marked.refusal;
      if (!(await takeBack(each, offenders, all))) throw marked;
      isSettled = false;
    }
  }
  for (const { each, check } of tasks.filter(({ check }) => check.onFail !== 'reject'))
    if (mark(each, check, await findOffenders(each.written, check)))
      marked ??= new RecordsMarked(unsettled(each, check));
  if (marked) throw marked;

  const failures: CheckFailure[][] = [];
  for (const each of all) failures.push(await checkWholeTable(each));
  return failures;
}

/** Marks the records behind these gains: all of the key, or in a change log the one event. True if any mark is new. */
function mark({ load, tally }: Checked, check: RowCheck, offenders: readonly Gain[]): boolean {
  if (offenders.length === 0) return false;
  const marks = marksOf(load.delivery);
  marks.checksum = load.extract.checksum();
  const keys = new KeySet();
  const seen = new Set<string>();
  let isNew = false;
  for (const { bsk, value, line } of offenders) {
    if (!load.plan.changeLog || line === undefined) keys.add(bsk);
    // A later partial event may only have inherited the value.
    else if (!load.plan.partial || seen.size < seen.add(`${bsk} ${value}`).size)
      isNew = marks.add('line', line, check) || isNew;
  }
  for (let ordinal = 0; ordinal < tally.length; ordinal++)
    if (keys.has(tally.keyOf(ordinal))) isNew = marks.add('ordinal', ordinal, check) || isNew;
  return isNew;
}

/**
 * Makes the table look as it will once these keys are rejected, so that one attempt finds all that follows from that. False
 * where only another attempt can show it: if some of a key's records stay, or a later load has built on them.
 */
async function takeBack(
  each: Checked,
  offenders: readonly Gain[],
  all: readonly Checked[],
): Promise<boolean> {
  const { stores, domain, run, layout } = each.target;
  const later = all.slice(all.indexOf(each) + 1);
  if (each.load.plan.changeLog || later.some(({ target }) => target.layout.table.name === layout.table.name))
    return false;
  if (!(await stores.checks.mayUndo())) return false;
  for (const keys of inBatches([...new Set(offenders.map(({ bsk }) => bsk))]))
    stores.history.undo(domain, run, keys);
  return true;
}

function unsettled({ load }: Checked, { name }: RowCheck): RedError {
  const reason = `each record that the check "${name}" rejects makes further ones fail`;
  const advice = "Fix the delivery. To find its first bad records, let the check hold it: onFail: 'hold'.";
  return checkFailed(load.plan.subject, [[name, reason]], advice, { run: load.run.id });
}

async function checkWholeTable(each: Checked): Promise<CheckFailure[]> {
  const { load, target, touched } = each;
  const failures: CheckFailure[] = [];
  if (load.plan.mode !== 'full' && touched.keys.length === 0) return failures;
  for (const check of target.layout.table.checks ?? []) {
    throwIfCancelled(target.signal);
    const detail = await problemOf(each, check);
    if (detail !== undefined) failures.push({ check, detail });
  }
  return failures;
}

/** The business dates on which totals and queries look at the table, in order. */
function datesOf({ load: { plan }, checker: { eventDates }, touched }: Checked): string[] {
  if (eventDates.size > 0) return [...eventDates].sort();
  return [plan.dateColumn && !plan.table.events ? touched.last : plan.date];
}

/** For a late delivery, the table's latest date. Its rows may last until then, where readers see them. */
async function laterDate({ load, target: { stores, domain } }: Checked, date: string): Promise<string[]> {
  if (load.plan.table.events) return [];
  const query = { domain, modes: ['full', 'delta'], notReversed: true, last: recentLoads } as const;
  const dates = (await stores.control.list(query)).map((record) => record.date);
  return dates
    .filter((each) => each > date)
    .sort()
    .slice(-1);
}

async function problemOf(each: Checked, check: TableCheck): Promise<string | undefined> {
  if (isRowCheck(check)) return undefined;
  const { layout, stores, domain, run } = each.target;
  const dates = datesOf(each);
  if (check.kind === 'total') {
    const later = await laterDate(each, dates.at(-1) as string);
    for (const total of await findTotals(each.target, check, [...dates, ...later])) {
      if (later.includes(total.date) && Number(sum([total.after, negated(total.before)])) === 0) continue;
      const problem = totalProblem(check, total);
      if (problem) return `on ${layout.time.show(total.date)} ${problem}`;
    }
    return undefined;
  }

  const [firstDate, lastDate] = [dates[0] as string, dates.at(-1) as string];
  const checked = { domain, run, firstDate, lastDate, keys: fewKeys(keysIn(each.touched.keys)) };
  const subject = `The check "${check.name}" of table "${layout.table.name}"`;
  const details = { checks: [check.name] };
  const outcome = await stores.checks.runQuery?.(checked, check.sql);
  if (!outcome) {
    const message = `${subject} is SQL, which needs a database. History is unchanged. Use openEmbedded() or connect().`;
    throw new RedError('NEEDS_DATABASE', message, { details });
  }
  if ('problem' in outcome) {
    const message = `${subject} cannot run: ${outcome.problem}. History is unchanged. Fix its SQL.`;
    throw new RedError('INVALID_DEFINITION', message, { details });
  }
  if (outcome.rows === 0) return undefined;
  return `its query gives ${outcome.rows} ${outcome.rows === 1 ? 'row' : 'rows'}`;
}
