import { mentionsTable } from '../../model/privacy/mentions.js';
import { type RowTime, timeOfRecord, unknownTime } from '../../model/privacy/ownership-periods.js';
import { type LedgerMatch, takesRow } from '../../model/privacy/scrub-row.js';
import type { RejectRecord } from '../../model/records/records.js';
import type { LedgerMatcher } from './ledger-matcher.js';
import type { MatchedKey } from './match-keys.js';

interface MatchedReject {
  readonly reject: RejectRecord;
  /** Its mentions that make it an erased subject's. */
  readonly mentioned: ReadonlyMap<string, LedgerMatch>;
  /** Set if a subject owned the key that it is stored under. */
  readonly byKey: LedgerMatch | undefined;
}

/** Matches rejects with the ledger. `keys` has the keys that they are stored under. */
export async function matchRejects(
  matcher: LedgerMatcher,
  keys: readonly MatchedKey[],
  rejects: readonly RejectRecord[],
): Promise<MatchedReject[]> {
  if (rejects.length === 0) return [];
  const { layout, stores } = matcher;
  const table = layout.table.name;
  const runs = await stores.control.list({ runs: [...new Set(rejects.map(({ run }) => run))] });
  const times = new Map(
    runs.map(({ run, date, reading }) => [run, timeOfRecord(layout, { ...reading, date })]),
  );
  const dated = rejects.map(({ run, mentions }) => ({ mentions, when: times.get(run) ?? unknownTime }));
  const mentioned = await matcher.matchMentions(dated);
  const byBsk = new Map<unknown, MatchedKey>(keys.map((key) => [key.bsk, key]));

  return rejects.map((reject, index) => {
    // A reject that names a parent belongs to that parent, unless its number of fields is wrong.
    const namesParent = ({ erased }: LedgerMatch): boolean =>
      reject.code !== 'FIELD_COUNT' &&
      matcher
        .owningReferences(erased)
        .some((parent) => reject.mentions.some((mention) => mentionsTable(mention, parent.table)));
    const byKey = (byBsk.get(reject.bsk)?.entriesAt(dated[index]?.when as RowTime) ?? [])
      .map((erased) => ({ erased }))
      .find((match) => takesRow(table, match) && !(match.erased.periods && namesParent(match)));
    return { reject, mentioned: mentioned[index] as Map<string, LedgerMatch>, byKey };
  });
}
