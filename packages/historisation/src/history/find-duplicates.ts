import { throwIfCancelled } from '@red/core/internal';
import { groupBy, inBatches } from '../model/batches.js';
import { contestedGains, type Gain, gainsOf, type Holding, keptHoldings } from '../model/checks/gains.js';
import { valuesIn } from '../model/checks/values-in.js';
import { sizes } from '../model/sizes.js';
import type { RowLayout } from '../model/table/row-layout.js';
import { isBelieved, type StampedRun, type Version } from '../model/timeline/key-history.js';
import type { TableStores } from '../store/stores.js';

/** The keys whose versions a run has written, and has not committed yet. */
export interface WrittenKeys {
  readonly layout: RowLayout;
  readonly stores: TableStores;
  readonly domain: string;
  readonly run: StampedRun;
  readonly signal?: AbortSignal | undefined;
  /** The keys that it may have given a value that fails. */
  readonly suspects: readonly number[];
}

/** The keys, unless a pass over the table is quicker than a look at each. */
export function fewKeys(keys: readonly number[]): readonly number[] | undefined {
  return keys.length <= sizes.maxKeysToProbe ? keys : undefined;
}

/** For a batch of keys at a time: the believed versions of each, and those that the run has closed. */
export async function* readVersions(
  { stores: { history }, domain, run, signal }: WrittenKeys,
  all: readonly number[],
): AsyncGenerator<[bsk: number, versions: Version[]][]> {
  for (const keys of inBatches(all)) {
    throwIfCancelled(signal);
    const believed = await history.select({ domain, keys });
    const changed = await history.select({ domain, keys, knownAt: 'ever', changedBy: [run.id] });
    yield [...groupBy([...believed, ...changed.filter((version) => !isBelieved(version))], ({ bsk }) => bsk)];
  }
}

/** The values in these columns that the run has given to a key, and that another key has at the same time. */
export async function findDuplicates(written: WrittenKeys, columns: readonly string[]): Promise<Gain[]> {
  const { stores, layout, domain, run } = written;
  const positions = layout.positionsOf(columns);
  const sharing = await stores.checks.keysSharingValues(domain, positions, fewKeys(written.suspects));
  const valueOfRow = valuesIn(layout, positions);
  const [gained, kept]: [Gain[][], Holding[][]] = [[], []];
  for await (const batch of readVersions(written, sharing)) {
    for (const [bsk, versions] of batch) {
      const gains = gainsOf(bsk, versions, run.id, valueOfRow);
      gained.push(gains);
      kept.push(keptHoldings(bsk, versions, gains, valueOfRow));
    }
  }
  return contestedGains(gained.flat(), kept.flat());
}
