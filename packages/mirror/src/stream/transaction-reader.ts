import { type Pgoutput, PgoutputPlugin } from 'pg-logical-replication';
import type { Position } from '../model/position.js';
import { ChangeBuffer } from './change-buffer.js';
import { beginEntry, isRow, tableEntry } from './entries.js';
import { messageStart, sendTime } from './wire.js';

/** In microseconds: a transaction that is sent this long after its commit is part of a backlog. */
const backlogAge = 1_000_000;

/** Puts the messages of pgoutput into a buffer, and gives each transaction its business time. */
export class TransactionReader {
  readonly buffer: ChangeBuffer;
  /** The buffer has every transaction that committed before this position. */
  received: Position;
  /** It takes no transaction that commits from here on. */
  until: Position | undefined;
  isAtEnd = false;
  isBacklog = false;
  /** The business time of the first transaction that it has seen. */
  firstTime: number | undefined;
  /** The id of the transaction whose messages are coming. */
  #transaction: number | undefined;
  /** The oid of the table that was described last, unless a row has come since. */
  #described: number | undefined;
  readonly #parser = new PgoutputPlugin({ protoVersion: 1, publicationNames: [] });
  readonly #columns = new Map<number, string>();

  /** Each transaction gets a business time after `time`. */
  constructor(
    from: Position,
    private time: number | undefined,
  ) {
    this.received = from;
    this.buffer = new ChangeBuffer(from, time);
  }

  read(data: Buffer): void {
    // Rows stay bytes until they are loaded. The library's reader of rows would also drop a U+FEFF that begins a value.
    if (isRow(data[messageStart])) {
      this.buffer.add(data, messageStart);
      this.#described = undefined;
      return;
    }
    const message = this.#parser.parse(data.subarray(messageStart));
    if (message.tag === 'begin') this.#begin(message, sendTime(data));
    else if (message.tag === 'commit') this.#commit(message);
    else if (message.tag === 'relation') this.#describe(message);
    else if (message.tag === 'truncate') this.#truncate(message);
  }

  /** The server has no commit before this position that it has not begun to send. */
  passTo(position: Position): void {
    if (this.#transaction !== undefined) return;
    this.isAtEnd = this.until !== undefined && position >= this.until;
    const reached = this.isAtEnd ? (this.until as Position) : position;
    if (reached > this.received) this.received = reached;
    this.buffer.passTo(reached);
  }

  #begin({ commitLsn, commitTime, xid }: Pgoutput.MessageBegin, sentAt: number): void {
    // Transactions read the clock before they queue for the WAL, and a clock can step back.
    const time = Math.max(Number(commitTime), (this.time ?? 0) + 1);
    this.firstTime ??= time;
    this.passTo(commitLsn as Position);
    if (this.isAtEnd) return;
    this.time = time;
    this.#transaction = xid >>> 0;
    this.isBacklog = sentAt - time > backlogAge;
    this.buffer.add(beginEntry(time));
  }

  #commit({ commitLsn, commitEndLsn, commitTime }: Pgoutput.MessageCommit): void {
    const end = commitEndLsn as Position;
    this.#transaction = undefined;
    this.buffer.commit(end, this.time as number, `${commitLsn} ${commitTime}`);
    this.passTo(end);
  }

  #describe({ relationOid, columns, replicaIdentity }: Pgoutput.MessageRelation): void {
    const oid = relationOid >>> 0;
    const logged = columns.map(({ name, typeOid, flags }) => ({
      name,
      typeOid: typeOid >>> 0,
      inKey: replicaIdentity !== 'full' && (flags & 1) === 1,
    }));
    const follows = this.#described;
    this.#described = oid;
    const [before, now] = [this.#columns.get(oid), JSON.stringify(logged)];
    // The server also repeats them after an ANALYZE.
    if (before === now) return;
    // Earlier transactions are loaded with the earlier columns.
    if (before !== undefined) this.buffer.isolate();
    this.#columns.set(oid, now);
    this.buffer.add(
      tableEntry('columns', oid, { transaction: this.#transaction as number, follows, columns: logged }),
    );
  }

  #truncate({ relations }: Pgoutput.MessageTruncate): void {
    this.#described = undefined;
    this.buffer.isolate();
    for (const relation of relations)
      if (relation) this.buffer.add(tableEntry('truncate', relation.relationOid >>> 0));
  }
}
