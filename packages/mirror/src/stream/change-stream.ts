import type { Duplex } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { identifier, sql } from '@red/core';
import { raw, throwIfCancelled, withLiterals } from '@red/core/internal';
import type { Position } from '../model/position.js';
import { sizes } from '../model/sizes.js';
import { onceReleased } from '../source/slot.js';
import { connectToSource, type SourceConnection, sourceError } from '../source/source-connection.js';
import type { Batch } from './change-buffer.js';
import type { TransactionReader } from './transaction-reader.js';
import { isKeepalive, readKeepalive, statusMessage } from './wire.js';

export interface StreamOptions {
  readonly slot: string;
  readonly publication: string;
  /** The stream has the transactions that commit from here on. */
  readonly from: Position;
  /** Each gets a business time after this one. */
  readonly after: number | undefined;
  readonly signal: AbortSignal | undefined;
}

// In milliseconds.
const statusInterval = 1000;
const pollInterval = 20;
const backlogRest = 3;
/** Twice the `wal_sender_timeout` of the connection, within half of which a busy server answers. */
const maxSilence = 120_000;

/** The committed transactions of a slot. It reads ahead while a batch is loaded, up to the size of another. */
export class ChangeStream {
  /** The server waits for its position to be confirmed, as it does when it shuts down. */
  awaitsConfirmation = false;
  readonly #timer: NodeJS.Timeout;
  #confirmed: Position;
  #messages = 0;
  #isSilent = true;
  #isResting = false;
  #heardAt = performance.now();
  #lastStatus = 0;
  #lastBatch = Number.NEGATIVE_INFINITY;
  #error: unknown;

  static async open(url: string, options: StreamOptions): Promise<ChangeStream> {
    const { slot, publication, from, after, signal } = options;
    // Its library is loaded only by a process that runs a mirror.
    const { TransactionReader } = await import('./transaction-reader.js');
    const connection = await connectToSource(url, 'replication', signal);
    try {
      // The replication protocol has no escape strings, which `withLiterals` writes for a backslash.
      const names = raw(`'${withLiterals(identifier(publication)).replaceAll("'", "''")}'`);
      const wire = await onceReleased(() =>
        connection.copyBoth(
          sql`START_REPLICATION SLOT ${identifier(slot)} LOGICAL ${raw(from)} (proto_version '1', publication_names ${names})`,
        ),
      );
      return new ChangeStream(connection, wire, new TransactionReader(from, after), signal);
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  private constructor(
    private readonly connection: SourceConnection,
    private readonly wire: Duplex,
    private readonly reader: TransactionReader,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.#confirmed = reader.received;
    wire.on('data', (data: Buffer) => {
      try {
        this.#receive(data);
      } catch (error) {
        this.#fail(error);
      }
    });
    wire.on('error', (error) => this.#fail(error));
    for (const event of ['end', 'close']) wire.on(event, () => this.#fail({ code: 'CONNECTION_CLOSED' }));
    this.#timer = setInterval(() => this.#tick(), statusInterval);
  }

  /** True once every transaction before the position of `endAt` has been taken. */
  get isDone(): boolean {
    return this.reader.isAtEnd && this.reader.buffer.waitingBytes === 0;
  }

  /** Ends the stream at this position, or after the present transaction if it is past that. */
  endAt(position: Position): void {
    this.reader.until ??= position;
    this.reader.passTo(this.reader.received);
  }

  /** The next batch. While the tables are idle it is empty, and only has a later position. */
  async next(): Promise<Batch> {
    const start = performance.now();
    let messages = -1;
    await this.#waitUntil(() => {
      const isFlowing = messages !== this.#messages;
      messages = this.#messages;
      return this.#isDue(performance.now() - start, isFlowing);
    });
    const batch = this.reader.buffer.take();
    if (batch.bytes > 0) this.#lastBatch = performance.now();
    if (!this.#isFull()) this.wire.resume();
    return batch;
  }

  /** The time of the first transaction, unless the stream ends without any. */
  async nextCommitTime(): Promise<number | undefined> {
    await this.#waitUntil(() => this.reader.firstTime !== undefined || this.reader.isAtEnd);
    return this.reader.firstTime;
  }

  /** Lets the source forget all before this position. */
  confirm(position: Position): void {
    if (position <= this.#confirmed) return;
    [this.#confirmed, this.awaitsConfirmation] = [position, false];
    this.#sendStatus();
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    // The server acts on the last confirmation before it answers this.
    const ended = this.#error ? undefined : finished(this.wire.end(), { readable: false }).catch(() => {});
    this.#fail({ code: 'CONNECTION_CLOSED' });
    this.reader.buffer.close();
    this.wire.resume();
    await Promise.race([ended, setTimeout(statusInterval, undefined, { ref: false })]);
    await this.connection.close();
  }

  async #waitUntil(holds: () => boolean): Promise<void> {
    for (throwIfCancelled(this.signal); !holds(); throwIfCancelled(this.signal)) {
      if (this.#error) throw sourceError(this.#error);
      // The answer says how far the server has read.
      if (this.reader.until !== undefined) this.#sendStatus();
      await setTimeout(pollInterval);
    }
  }

  #isDue(waited: number, isFlowing: boolean): boolean {
    const { isAtEnd, isBacklog, buffer } = this.reader;
    if (isAtEnd || buffer.hasSealed) return true;
    if (buffer.waitingBytes === 0) return waited >= sizes.batchInterval && !this.#error;
    // A large batch is much cheaper for each row.
    if (isBacklog && isFlowing) return waited >= sizes.backlogWait;
    return performance.now() - this.#lastBatch >= sizes.batchInterval;
  }

  #isFull(): boolean {
    const { isAtEnd, buffer } = this.reader;
    return isAtEnd || (buffer.hasSealed && buffer.waitingBytes >= sizes.batchBytes);
  }

  #receive(data: Buffer): void {
    if (this.reader.isAtEnd || this.#error) return;
    this.#isSilent = false;
    if (isKeepalive(data)) {
      const { position, wantsReply } = readKeepalive(data);
      this.reader.passTo(position);
      if (wantsReply) this.awaitsConfirmation = this.#confirmed < position;
      if (wantsReply && performance.now() - this.#lastStatus > pollInterval) this.#sendStatus();
    } else {
      this.#messages++;
      this.reader.read(data);
    }
    if (this.#isFull()) this.wire.pause();
    else if (this.reader.isBacklog && !this.#isResting) void this.#rest();
  }

  /** The server sends each message by itself. Read at once, each is a packet, which doubles the work of both sides. */
  async #rest(): Promise<void> {
    this.#isResting = true;
    await setImmediate();
    if (!this.#error) this.wire.pause();
    await setTimeout(backlogRest);
    this.#isResting = false;
    if (!this.#isFull()) this.wire.resume();
  }

  #tick(): void {
    if (!this.#isSilent || this.wire.isPaused()) this.#heardAt = performance.now();
    this.#isSilent = true;
    if (performance.now() - this.#heardAt > maxSilence) this.#fail({ code: 'ETIMEDOUT' });
    this.#sendStatus();
  }

  #sendStatus(): void {
    if (this.#error || !this.wire.writable) return;
    this.#lastStatus = performance.now();
    this.wire.write(statusMessage(this.reader.received, this.#confirmed, !this.wire.isPaused()));
  }

  #fail(error: unknown): void {
    this.#error ??= error;
  }
}
