import type { Transaction } from '@red/core';
import {
  allowLateAwait,
  defaultDomain,
  isPrepared,
  millisecondsOfTimestamp,
  timestampOfMilliseconds,
  withPreparedStatements,
} from '@red/core/internal';
import type { RunHandle, RunParameters } from '@red/registry';
import { logWarnings, recordRun, reserveRun } from '@red/registry/internal';
import { addKey } from '@red/surrogate-keys/internal';
import { refuseEarlyDate } from '../history/horizon.js';
import { linkRows } from '../history/link-rows.js';
import { activeFullRuns, readArrivals } from '../history/run-ranks.js';
import { outcomesOf } from '../load/apply/record-outcome.js';
import { loadTranslators } from '../load/parse/code-translation.js';
import { outcomes } from '../load/tally/record-tally.js';
import type { ControlRecord, Counts } from '../model/records/records.js';
import { noCounts } from '../model/records/records.js';
import { keyDomainOf, tableLock } from '../model/table/stored-table.js';
import { statementApplier } from '../model/timeline/apply-statements.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { isBelieved } from '../model/timeline/key-history.js';
import { latestChange } from '../model/timeline/latest-change.js';
import { byStart } from '../model/timeline/timeline.js';
import { TouchedKeysBuilder } from '../model/timeline/touched-keys.js';
import { refersToHidden } from '../privacy/holds/hide-restricted.js';
import { screenEdit } from '../privacy/loads/screen-edit.js';
import { recheckRunLater } from '../privacy/recheck/recheck.js';
import { readKnownAt } from '../read/known-at.js';
import { runKinds } from '../reversal/reverse.js';
import type { FoundKey } from '../store/ports/edited-keys.js';
import type { KeyedRevision } from '../store/ports/history-store.js';
import { storageOf } from '../store/storage-of.js';
import { checkEdit, checksOfEdits } from './check-edit.js';
import { erased, refuseConflict, refuseFutureToken, refuseIneffective } from './check-effect.js';
import { editLabels } from './edit-labels.js';
import type { EditRequest } from './edit-request.js';
import { planEdit } from './edit-request.js';
import { keysOf, needsCodesForKeys, statementOfEdit, translateWith } from './edit-statement.js';
import type { EditScope } from './edited-key.js';
import { lockKey, rivalsSince, withNumber } from './edited-key.js';
import type { EditedTable } from './edited-table.js';
import { readValues, refuseBadFields, refuseLargeRows } from './read-values.js';

// An edit takes two or three round trips: it locks its key and reads, it numbers the keys that are new, and it writes
// what the timeline rule has decided. Queries that are called together share a round trip, so each `await` here counts.

/** What the edit found out, too late to go on in this transaction. Nothing that matters has been written. */
export type Retry = 'outdated' | 'needs screening';

export interface Attempt {
  readonly known: EditedTable;
  /** True if `known` has just been read. */
  readonly isFresh: boolean;
  /** Erasure and restriction may then query and write as they do for a load. */
  readonly screens: boolean;
}

/** The usual edit. Its statements are prepared, and nothing follows its writes. */
export function isQuick({ known, screens }: Attempt): boolean {
  const { table } = known.layout;
  return !screens && !table.distributed && checksOfEdits(table).length === 0;
}

export interface WrittenEdit extends RunHandle {
  readonly date: string;
  readonly stamp: string;
  readonly counts: Counts;
}

/** It leaves its last writes queued, so that they share a round trip with the end of the transaction. */
export async function writeEdit(
  plain: Transaction,
  request: EditRequest,
  attempt: Attempt,
): Promise<WrittenEdit | Retry> {
  const { known, screens } = attempt;
  const { layout } = known;
  const { table } = layout;
  const { domain } = request;
  const plan = planEdit(layout, request);
  const since =
    request.ifUnchangedSince === undefined
      ? undefined
      : readKnownAt(request.ifUnchangedSince, table.timeZone, 'ifUnchangedSince');

  // 1. Lock and look up.
  plain.lock(tableLock(table.name), { shared: plan.mode === 'edit' });
  const tx =
    plain.kind === 'postgres' && isQuick(attempt) ? withPreparedStatements(plain, known.edition) : plain;
  const storage = storageOf(tx);
  const edition = allowLateAwait(storage.catalog.edition(table.name));
  // In memory a dropped table has no stores.
  if (tx.kind === 'memory' && (await edition) !== known.edition) return 'outdated';
  const stores = storage.table(table);
  const codes = allowLateAwait(loadTranslators(tx, table, domain));
  const labels = allowLateAwait(editLabels(tx, request));
  const keys = keysOf(layout, request, needsCodesForKeys(table) ? await codes : undefined);

  const scope = { tx, storage, stores, layout, request, plan, keys, since };
  const [current, translators, run, parents, found] = await Promise.all([
    edition,
    codes,
    reserveRun(tx),
    Promise.all(
      keys.parents.map(async (parent) => ({
        ...parent,
        ...(await storage.editedKeys.find(parent.table, parent.key)),
      })),
    ),
    lockKey(scope, keys.own),
  ]);
  const { state } = found;
  // Where people were erased, the labels take further queries, which must not outlast the attempt.
  const retry = (reason: Retry): Promise<Retry> => labels.then(() => reason);
  // The indexes of a table without runs may have been built in a transaction that was rolled back.
  if (current !== known.edition || !(state.lastStamp || attempt.isFresh)) return retry('outdated');

  const given = readValues(layout, request, translateWith(translators));
  const { fields, named, badFields } = given;
  refuseBadFields(request, badFields);
  refuseEarlyDate(layout, state.horizon, plan.date, 'Nothing can be changed for');
  const statement = statementOfEdit(layout, request, plan, given);

  const mayBeErased = ({ bsk, isInLedger }: FoundKey): boolean =>
    isInLedger || (bsk === undefined && state.erasedTables.length > 0);
  // Its own key, if unknown, is looked up by its digest in the next step.
  if ((found.isInLedger || parents.some(mayBeErased)) && !screens) return retry('needs screening');
  const verdict = screens
    ? await screenEdit(tx, layout, state, { domain, incoming: statement, fields })
    : 'clear';
  if (verdict === 'forbidden') throw erased(request);

  // 2. Number new keys. For known keys in a warehouse without erasures, this sends nothing.
  const rivals = rivalsSince(scope);
  const [key, { author, reason }, linked, fullRuns, arrivals, reversals, followsHidden] = await Promise.all([
    withNumber(scope, found),
    labels,
    Promise.all(
      parents.map(async (parent) => ({
        ...parent,
        bsk: parent.bsk ?? (await addKey(tx, keyDomainOf(parent.table), parent.key)).uid,
      })),
    ),
    rivals ? activeFullRuns(stores, layout.time, domain, rivals) : [],
    rivals ? readArrivals(stores, domain) : undefined,
    found.bsk !== undefined && since !== undefined && since < (state.lastExclusiveStamp ?? neverKnown)
      ? stores.control.list({ domain, reversalsAfter: since, touching: [found.bsk], last: 1 })
      : [],
    state.restricted && refersToHidden(tx, parents),
  ]);
  if ((key.isInLedger || followsHidden) && !screens) return 'needs screening';

  // The rule decides.
  const { lastStamp = neverKnown } = key.state;
  const stamp =
    key.now > lastStamp ? key.now : timestampOfMilliseconds(millisecondsOfTimestamp(lastStamp) + 1);
  if (since !== undefined) {
    refuseFutureToken(since, stamp);
    refuseConflict(request, latestChange(key.versions, reversals), since);
  }
  const stating = { id: run.id, stamp, date: plan.date };
  const history = {
    versions: key.versions.filter(isBelieved).sort(byStart),
    storedStatements: key.storedStatements.map((item) => ({
      ...item,
      arrival: arrivals?.get(item.openedRun),
    })),
  };
  const revision = statementApplier(stating, fullRuns, layout)(history, [statement]);
  refuseIneffective(request, layout, { statement, named, history, revision });
  refuseLargeRows(
    layout,
    request,
    [statement, ...revision.opened].flatMap(({ row }) => row ?? []),
  );
  const outcome = outcomesOf([statement], history.versions, revision, layout)[0];
  const counted = Object.entries(outcomes).find(([, each]) => each === outcome)?.[0] as string;
  const counts = { ...noCounts, read: 1, [counted]: 1 };

  // 3. Write.
  const resolve = async (parent: string, wanted: readonly string[]): Promise<number[]> =>
    wanted.map((each) => linked.find(({ table, key }) => table === parent && key === each)?.bsk as number);
  if (parents.length > 0)
    await linkRows(layout, stores, { resolve }, new Map([[key.bsk, [fields.join('\t')]]]), key.links);
  // The reason is about the person whose row this is.
  const written = { ...run, stamp, counts, author, reason: verdict === 'clear' ? reason : undefined };
  const write = (): void => storeEdit(scope, written, { bsk: key.bsk, revision });
  if (isPrepared(tx)) tx.together(write);
  else write();
  if (checksOfEdits(table).length > 0)
    await logWarnings(tx, run, await checkEdit(scope, stating, { bsk: key.bsk, revision }));
  if (stamp > key.now) storage.clock.waitFor(stamp);
  if (screens) recheckRunLater(tx, table, key.state);
  return { ...written, date: plan.date };
}

function storeEdit(
  { tx, stores, layout, request: { domain }, plan: { mode, date } }: EditScope,
  {
    id,
    group,
    stamp,
    counts,
    author,
    reason,
  }: RunHandle & Pick<ControlRecord, 'stamp' | 'counts' | 'author' | 'reason'>,
  keyed: KeyedRevision,
): void {
  const { name, version: definitionVersion, dataset } = layout.table;
  stores.history.revise(domain, { id, stamp }, [keyed]);
  const touched = new TouchedKeysBuilder(date, layout.openEnd);
  touched.add(keyed.bsk, keyed.revision);
  stores.control.add(
    {
      run: id,
      group,
      mode,
      domain,
      date,
      stamp,
      definitionVersion,
      counts,
      missing: 0,
      staged: false,
      author,
      reason,
    },
    touched.build(),
  );
  const parameters: RunParameters = domain === defaultDomain ? {} : { businessDomain: domain };
  const businessDate = layout.time.show(date);
  recordRun(
    tx,
    { id, group },
    {
      kind: runKinds[mode],
      table: name,
      businessDate,
      dataset,
      user: author,
      parameters,
      counts: { [name]: counts },
    },
  );
}
