import { RedError } from '@red/core';
import { type Advice, advise, remedy } from '@red/core/internal';
import type { RowLayout } from '../model/table/row-layout.js';
import {
  covers,
  type IncomingStatement,
  type StoredStatement,
  type Version,
} from '../model/timeline/key-history.js';
import { keysIn } from '../model/timeline/touched-keys.js';
import type { TableStores } from '../store/stores.js';
import type { OpenLoad } from './open-load.js';
import { matchHeader } from './parse/match-header.js';

type CorrectionLoad = OpenLoad & { readonly layout: RowLayout; readonly stores: TableStores };

/**
 * Refuses a correction that has just been written, if a read at its start would not give its row. `unerased` is its
 * statement as it was given, where that concerns an erased person.
 */
export async function checkCorrectionShows(
  load: CorrectionLoad,
  unerased: IncomingStatement | undefined,
): Promise<void> {
  const { plan, layout, stores, run } = load;
  const { beginning } = layout.time;
  const keys = keysIn(await stores.control.touchedKeys({ runs: [run.id] }));
  const [stored, changed] = await Promise.all([
    stores.history.storedStatements(plan.domain, keys, plan.table.validity ? beginning : plan.date),
    stores.history.select({ keys, knownAt: 'ever', changedBy: [run.id] }),
  ]);
  const storedStatements = [...stored.values()].flat();
  const own = storedStatements.find(({ openedRun }) => openedRun === run.id);
  if (unerased && (!own || own.row !== unerased.row)) {
    throw refused(
      load,
      'erased',
      advise`it has an erased person's key or values, which stay out. Leave them out, or first use ${remedy.call('liftErasure')}`,
    );
  }
  if (!own) throw refused(load, 'expired', 'it ends before what retention keeps');

  const [shown] = await stores.history.select({ domain: plan.domain, keys, on: own.from });
  if (shown && own.row !== undefined ? !layout.sameRow(shown.row, own.row) : !shown !== !own.row)
    throw outranked(load, own, storedStatements);
  if (shown && changed.length === 0) refuseUntracked(load, own.row as string, shown);
}

/** Only a correction without an end can be outranked. */
function outranked(
  load: CorrectionLoad,
  own: StoredStatement,
  storedStatements: readonly StoredStatement[],
): RedError {
  const [run] = storedStatements
    .filter((item) => item !== own && item.date === load.layout.openEnd && covers(item, own.from))
    .sort((left, right) => (left.knownFrom < right.knownFrom ? 1 : -1))
    .map(({ openedRun }) => openedRun);
  const advice = 'A correction with an end holds over it, so give this one an end';
  return run === undefined
    ? refused(load, 'outranked', `a delivered row outranks it at its start. ${advice}`)
    : refused(
        load,
        'outranked',
        `the correction of run ${run} holds at its start. ${advice}, or reverse that run`,
        { run },
      );
}

function refuseUntracked(load: CorrectionLoad, row: string, shown: Version): void {
  const { layout, plan, extract } = load;
  const places = matchHeader(layout.table, plan, extract.header).columns;
  const columns = layout.table.columns
    .filter((column, position) => {
      const isGiven = !column.tracked && (places[position] as number) >= 0;
      return isGiven && !layout.sameIn((each) => each === column)(shown.row, row);
    })
    .map(({ name }) => name);
  if (columns.length === 0) return;
  throw refused(
    load,
    'untracked',
    advise`it changes only "${columns.join('", "')}", and a change of an untracked column opens no version. To correct it, give the column ${remedy.setting('tracked', true)}`,
    { columns },
  );
}

function refused(
  { plan }: CorrectionLoad,
  cause: string,
  why: string | Advice,
  details: object = {},
): RedError {
  return new RedError(
    'CORRECTION_INEFFECTIVE',
    advise`${plan.subject} would not show: ${why}. History is unchanged.`,
    {
      details: { cause, ...details },
    },
  );
}
