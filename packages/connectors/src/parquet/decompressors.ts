import { unzipSync } from 'node:zlib';
import type { Compressors } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import xxhash from 'xxhash-wasm';
import { DamagedData } from '../files/file-error.js';

const library = compressors as Required<Compressors>;
const zstdMagic = Buffer.from('28b52ffd', 'hex');
let hashing: ReturnType<typeof xxhash> | undefined;

/** Decompressors that verify the checksums of gzip and zstd, which the library's own ignore. */
export async function checkingDecompressors(): Promise<Compressors> {
  hashing ??= xxhash();
  const { h64Raw } = await hashing;
  return {
    ...library,
    // The library fails on the empty dictionary of a column that is all NULL.
    LZ4_RAW: (input, length) => (length === 0 ? new Uint8Array() : library.LZ4_RAW(input, length)),
    GZIP(input, length) {
      try {
        // A page of only NULLs may have no bytes. The copy keeps small pages out of Node's shared pool.
        return new Uint8Array(input.length === 0 ? [] : unzipSync(input, { maxOutputLength: length || 1 }));
      } catch (cause) {
        throw new DamagedData('A page cannot be unpacked', { cause });
      }
    },
    ZSTD(input, length) {
      const output = library.ZSTD(input, length);
      const frame = Buffer.from(input.buffer, input.byteOffset, input.length);
      // Bit 2 of a frame's descriptor says that it ends with the low half of its content's XXH64.
      const hasChecksum = ((frame[4] ?? 0) & 4) !== 0 && frame.lastIndexOf(zstdMagic) === 0;
      if (hasChecksum && frame.readUInt32LE(frame.length - 4) !== Number(BigInt.asUintN(32, h64Raw(output))))
        throw new DamagedData('A page does not match the checksum of its zstd frame');
      return output;
    },
  };
}
