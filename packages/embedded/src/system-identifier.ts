import { randomBytes } from 'node:crypto';
import { closeSync, openSync, readdirSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';

/** The offset of `xlp_sysid` in the header of a WAL file. In `pg_control` the identifier comes first. */
const offsetInWal = 24;

/**
 * Gives a stopped database a system identifier of its own, as initdb would. RED uses it to notice that a dump was
 * restored into another database, where the oids of roles and tables mean something else.
 */
export function renewSystemIdentifier(directory: string): void {
  // As in Postgres, the upper half is the time in seconds.
  const identifier = randomBytes(8);
  identifier.writeUInt32LE(Math.floor(Date.now() / 1000) % 2 ** 32, 4);

  const controlFile = join(directory, 'global', 'pg_control');
  const control = readFileSync(controlFile);
  // The checksum follows the bytes that it covers, whose number depends on the version of Postgres.
  const length = checksums(control).findIndex((sum, at) => at > 8 && sum === control.readUInt32LE(at));
  identifier.copy(control);
  control.writeUInt32LE(checksums(control)[length] as number, length);
  overwrite(controlFile, control, 0);

  const wal = join(directory, 'pg_wal');
  for (const name of readdirSync(wal))
    if (/^[0-9A-F]{24}$/.test(name)) overwrite(join(wal, name), identifier, offsetInWal);
}

/** The CRC-32C of each beginning of the bytes, by its length. */
function checksums(bytes: Uint8Array): number[] {
  const sums = [0];
  let state = -1;
  for (const byte of bytes) {
    state ^= byte;
    for (let bit = 0; bit < 8; bit++) state = (state >>> 1) ^ (state & 1 ? 0x82f63b78 : 0);
    sums.push(~state >>> 0);
  }
  return sums;
}

function overwrite(file: string, bytes: Uint8Array, position: number): void {
  const descriptor = openSync(file, 'r+');
  try {
    writeSync(descriptor, bytes, 0, bytes.length, position);
  } finally {
    closeSync(descriptor);
  }
}
