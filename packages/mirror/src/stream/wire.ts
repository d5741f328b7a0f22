import type { Position } from '../model/position.js';

// The envelope of Postgres's "Streaming Replication Protocol". The driver gives and takes one whole message at a time.

/** Where pgoutput's message begins in XLogData. */
export const messageStart = 25;

/** Postgres counts microseconds from the year 2000. */
const epoch = Date.UTC(2000, 0, 1) * 1000;

export const isKeepalive = (data: Buffer): boolean => data[0] === 0x6b;

/** `position` is how far the server has read its WAL. */
export function readKeepalive(data: Buffer): { position: Position; wantsReply: boolean } {
  const digits = data.toString('hex', 1, 9).toUpperCase();
  return { position: `${digits.slice(0, 8)}/${digits.slice(8)}`, wantsReply: data[17] === 1 };
}

export function sendTime(data: Buffer): number {
  return data.readUInt32BE(17) * 2 ** 32 + data.readUInt32BE(21) + epoch;
}

/** A standby status update. Only `confirmed` moves the slot. */
export function statusMessage(received: Position, confirmed: Position, wantsReply: boolean): Buffer {
  const message = Buffer.alloc(34);
  message.write('r');
  message.write([received, confirmed, confirmed].join('').replaceAll('/', ''), 1, 'hex');
  message.writeBigInt64BE(BigInt(Date.now() * 1000 - epoch), 25);
  message[33] = Number(wantsReply);
  return message;
}
