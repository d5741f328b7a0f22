import { ever, type When } from '../../model/privacy/ownership-periods.js';
import { actionOf, applies, type Hit } from '../../model/privacy/scrub-row.js';
import { mentionOf } from '../../model/privacy/subject-links.js';
import type { Reading, RejectRecord } from '../../model/records/records.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import { storageOf } from '../../store/storage-of.js';
import type { ErasureScreen } from './erasure-screen.js';
import type { JudgedKey } from './judge-keys.js';

export interface JudgedReject {
  readonly reject: RejectRecord;
  /** Those of its mentions that are a subject's. */
  readonly mentioned: ReadonlyMap<string, Hit>;
  /** Set where it is a subject's by the key that it is stored under. */
  readonly byKey: Hit | undefined;
}

/** The business time of a record that could not be read is that of its run, unless records bring their own. */
export function timeOfRecord(
  { ownValidity }: RowLayout,
  run: (Pick<Reading, 'dateColumn'> & { readonly date: string }) | undefined,
): When {
  return !run || ownValidity || run.dateColumn ? ever : run.date;
}

/** Says whose these rejects are. `keys` has those of their keys that may be a subject's. */
export async function judgeRejects(
  screen: ErasureScreen,
  keys: readonly JudgedKey[],
  rejects: readonly RejectRecord[],
): Promise<JudgedReject[]> {
  if (rejects.length === 0) return [];
  const { layout, ownership } = screen;
  const table = layout.table.name;
  const runs = await storageOf(ownership.tx)
    .table(layout.table)
    .control.list({ runs: [...new Set(rejects.map(({ run }) => run))] });
  const times = new Map(
    runs.map(({ run, date, reading }) => [run, timeOfRecord(layout, { ...reading, date })]),
  );
  const dated = rejects.map(({ run, mentions }) => ({ mentions, when: times.get(run) ?? ever }));
  const mentioned = await screen.mentioned(dated);
  const byBsk = new Map<unknown, JudgedKey>(keys.map((key) => [key.bsk, key]));

  return rejects.map((reject, index) => {
    // One that names another parent is that one's. What a ragged one seems to name may be any of its fields.
    const namesParent = ({ erased }: Hit): boolean =>
      reject.code !== 'FIELD_COUNT' &&
      screen
        .owningReferences(erased)
        .some((parent) => reject.mentions.some((mention) => mention.startsWith(mentionOf(parent.table, ''))));
    const byKey = (byBsk.get(reject.bsk)?.linesAt(dated[index]?.when as When) ?? [])
      .map((erased) => ({ erased }))
      .find(
        (hit) =>
          applies(table, hit) &&
          actionOf(table, hit) !== 'detach' &&
          !(hit.erased.periods && namesParent(hit)),
      );
    return { reject, mentioned: mentioned[index] as Map<string, Hit>, byKey };
  });
}
