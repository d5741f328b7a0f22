import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import type { RecordBatch } from '@red/core/internal';
import type { Tinypool } from 'tinypool';
import type { DeliveryExtract } from '../../delivery/delivery.js';
import { sizes } from '../../model/sizes.js';
import type { ByteRanges } from './fingerprint.js';
import type { HashTask } from './red-hash-worker.js';

/** The worker is this many batches ahead of the load. */
const batchesAhead = 3;
/** As a variable, it is no asset to a bundler. */
const workerName = './red-hash-worker.js';

/** A batch, with the fingerprints of its lines if a worker has taken them. */
export type HashedBatch = readonly [batch: RecordBatch, entries: Int32Array | undefined];

/** Hashes batches on another core. Wherever that does not work, as in a bundle, it gives no fingerprints. */
class HashWorker {
  #pool: Tinypool | undefined;
  #isReady = false;
  readonly #started: Promise<unknown>;

  constructor(private readonly seed: number) {
    this.#started = this.#start().catch(() => {});
  }

  /** While the thread is starting, the load is faster by itself. */
  hash({ bytes, starts, ends }: RecordBatch): Promise<Int32Array | undefined> | undefined {
    return this.#isReady
      ? this.#run({ bytes, starts: new Int32Array(starts), ends: new Int32Array(ends) })
      : undefined;
  }

  async close(): Promise<void> {
    await this.#started;
    await this.#pool?.destroy().catch(() => {});
  }

  async #start(): Promise<void> {
    const url = new URL(workerName, import.meta.url);
    if (!existsSync(fileURLToPath(url))) return;
    const { Tinypool } = await import('tinypool');
    // One thread hashes faster than the load does the rest. The process's own flags, such as --eval, may not suit it.
    this.#pool = new Tinypool({ filename: url.href, minThreads: 1, maxThreads: 1, execArgv: [] });
    this.#pool.on('error', () => {
      this.#isReady = false;
    });
    this.#isReady = (await this.#run({ bytes: new Uint8Array(0), starts: [], ends: [] })) !== undefined;
  }

  async #run(ranges: ByteRanges): Promise<Int32Array | undefined> {
    try {
      return await this.#pool?.run({ ...ranges, seed: this.seed } satisfies HashTask);
    } catch {
      this.#isReady = false;
      return undefined;
    }
  }
}

/** Passes a delivery's batches on. Those of a large one come with their fingerprints. */
export async function* hashAhead(
  { batches, totalBytes = 0 }: DeliveryExtract,
  seed: number | undefined,
): AsyncGenerator<HashedBatch> {
  const waiting: [RecordBatch, ReturnType<HashWorker['hash']>][] = [];
  async function* passOn(left: number): AsyncGenerator<HashedBatch> {
    for (const [batch, entries] of waiting.splice(0, waiting.length - left)) yield [batch, await entries];
  }

  let worker: HashWorker | undefined;
  let [records, bytes] = [0, 0];
  try {
    for await (const batch of batches) {
      records += batch.lines.length;
      bytes += batch.bytes.length;
      const isLarge = records * Math.max(1, totalBytes / bytes) >= sizes.minRecordsForWorker;
      if (isLarge && seed !== undefined && availableParallelism() >= sizes.minCoresForWorker)
        worker ??= new HashWorker(seed);
      const entries = worker?.hash(batch);
      waiting.push([batch, entries]);
      yield* passOn(entries ? batchesAhead : 0);
    }
    yield* passOn(0);
  } finally {
    // The load need not wait for the thread to end.
    void worker?.close();
  }
}
