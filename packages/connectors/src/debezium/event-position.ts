import { type Fields, wholeNumber } from './exact-numbers.js';
import { Unreadable } from './unreadable.js';

/** Where a change is in its database's log. */
export interface Position {
  /** Rises along the log, in the order of commits. */
  readonly order: bigint;
  /** Digits that order the changes of one key when they are compared as text. A restart of the connector keeps them. */
  readonly digits: string;
}

/** Undefined if `source` lacks the fields of this kind of position. */
type ReadPosition = (source: Fields) => Position | undefined;

const isSet = (value: unknown): boolean => value !== undefined && value !== null && value !== '';

function digitsOf(value: unknown, width: number): string {
  const digits = Number.isSafeInteger(value) ? String(value) : isSet(value) ? String(wholeNumber(value)) : '';
  if (digits.length > width || digits.startsWith('-')) throw new Unreadable('is out of range');
  return digits.padStart(width, '0');
}

/** A position such as `00000027:00000758:0005`. 40 decimal digits hold the 16 bytes of Db2. */
function digitsOfHex(value: unknown, width: number = 40): string {
  const hex = String(value ?? '').replace(/^\s*0x|[\s:.]/g, '');
  if (!/^[\da-f]{0,100}$/i.test(hex)) throw new Unreadable('is not hexadecimal');
  return String(BigInt(`0x0${hex}`)).padStart(width, '0');
}

const inOrder = (digits: string): Position => ({ order: BigInt(digits), digits });

/**
 * Row locks put the changes of one key in the order of their own LSNs. Transactions interleave, so the order of the log
 * also needs the last commit before the change. `sequence` has both, as text. Only it is set in an incremental snapshot.
 */
const postgres: ReadPosition = ({ lsn, sequence, snapshot }) => {
  const [, lastCommit = 0, own = lsn] =
    /^\[(?:"(\d+)"|null), ?(?:"(\d+)"|null)\]$/.exec(String(sequence)) ?? [];
  if (!isSet(own)) return undefined;
  const [commit, change] = [wholeNumber(lastCommit), wholeNumber(own)];
  const isFirst = isSet(snapshot) && !['false', 'incremental'].includes(String(snapshot));
  return {
    order: ((commit > change ? commit : change) << 64n) + (isFirst ? 0n : change),
    digits: digitsOf(change, 20),
  };
};

const binlog: ReadPosition = ({ file, pos, row }) => {
  const number = /\.(\d+)$/.exec(String(file))?.[1];
  return number && isSet(pos)
    ? inOrder(digitsOf(number, 10) + digitsOf(pos, 20) + digitsOf(row, 10))
    : undefined;
};

/** SQL Server and Db2. */
const changeTables: ReadPosition = ({ commit_lsn: commit, change_lsn: change, event_serial_no: serial }) =>
  isSet(commit) ? inOrder(digitsOfHex(commit) + digitsOfHex(change) + digitsOf(serial, 10)) : undefined;

/** LogMiner gives the commit's SCN and the place in the redo log. XStream gives `lcr_position` in their place. */
const oracle: ReadPosition = ({ scn, commit_scn: commit, txSeq, rs_id: record, ssn, lcr_position: lcr }) => {
  if (!isSet(scn)) return undefined;
  const inLog = digitsOf(commit ?? scn, 20) + digitsOf(scn, 20) + digitsOf(txSeq, 10);
  const digits = inLog + digitsOfHex(record, 22) + digitsOf(ssn, 10);
  return { order: BigInt(digits), digits: isSet(lcr) ? digitsOfHex(lcr, 120) : digits };
};

const readers = new Map<unknown, ReadPosition>([
  ['postgresql', postgres],
  ['mysql', binlog],
  ['mariadb', binlog],
  ['sqlserver', changeTables],
  ['db2', changeTables],
  ['oracle', oracle],
  // A filter may have removed the connector's name.
  [undefined, (source) => postgres(source) ?? binlog(source) ?? changeTables(source) ?? oracle(source)],
]);

export const isKnownConnector = (source: Fields): boolean => readers.has(source.connector);

export function positionOf(source: Fields): Position | undefined {
  try {
    return readers.get(source.connector)?.(source);
  } catch (error) {
    throw new Unreadable(`the event's position in the log ${(error as Error).message}`);
  }
}

/** Microseconds since 1970, or 0 if there is no time. Releases before 2.6 have only milliseconds. */
export function microsecondsOf(fine: unknown, milliseconds: unknown): number {
  const time = isSet(fine) ? Number(fine) : Number(milliseconds) * 1000;
  return Number.isSafeInteger(time) && time > 0 ? time : 0;
}

/** Names the event's transaction. MySQL without GTIDs names none, so there each statement counts as one. */
export function transactionOf(source: Fields, { digits }: Position): string {
  const id = source.commit_lsn ?? source.commit_scn ?? source.gtid ?? source.txId;
  return isSet(id) ? String(id).slice(0, 80) : isSet(source.file) ? digits.slice(0, -10) : digits;
}

/** How far two clocks may differ, in microseconds. A wrong time zone is off by more. */
const tolerance = 600_000_000;

/** When the change was made, or the snapshot was taken. Oracle's `ts_ms` is the statement's, and it has the commit's too. */
export function timeOf(envelope: Fields, source: Fields): number {
  const own = microsecondsOf(source.ts_us, source.ts_ms);
  const sent = microsecondsOf(undefined, envelope.ts_ms);
  const isAfterSending = (time: number): boolean => sent > 0 && time > sent + tolerance;
  const time =
    envelope.op === 'r'
      ? (!isAfterSending(own) && own) || microsecondsOf(envelope.ts_us, envelope.ts_ms)
      : microsecondsOf(undefined, source.commit_ts_ms) || own;
  if (time === 0) throw new Unreadable('the event has no time in source.ts_ms');
  // It would outrank the later changes of its key, and raise the times of all others.
  if (isAfterSending(time) || time > Date.now() * 1000 + tolerance)
    throw new Unreadable(
      "the event's time is more than ten minutes ahead of its sending or of now; check the source's clock and time zone",
    );
  return time;
}
