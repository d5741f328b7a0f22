import { deserialize, serialize } from 'node:v8';
import { type FileRange, TemporaryFile } from '@red/core/internal';
import { sizes } from '../model/sizes.js';
import type { Fields } from '../stream/table-changes.js';

/** One record for each key: in memory at first, and then in a temporary file. Close it after use. */
export class CarriedRecords {
  readonly #records = new Map<string, { readonly fields: Fields; readonly bytes: number } | FileRange>();
  readonly #file = new TemporaryFile(
    (folder) =>
      `Large values could not be kept in ${folder}. Nothing is lost. Make room there, or set TMPDIR.`,
  );
  #bytes = 0;

  set(key: string, fields: Fields): void {
    this.delete(key);
    const bytes = bytesOf(fields);
    const fits = this.#bytes + bytes <= sizes.carriedBytes;
    if (fits) this.#bytes += bytes;
    this.#records.set(key, fits ? { fields, bytes } : this.#file.append(serialize(fields)));
  }

  get(key: string): Fields | undefined {
    const kept = this.#records.get(key);
    return kept && ('fields' in kept ? kept.fields : deserialize(this.#file.read(kept)));
  }

  delete(key: string): void {
    const kept = this.#records.get(key);
    if (kept && 'fields' in kept) this.#bytes -= kept.bytes;
    this.#records.delete(key);
  }

  close(): void {
    this.#file.close();
  }
}

/** Roughly. */
export function bytesOf(fields: Fields | undefined): number {
  let bytes = 0;
  for (const value of Object.values(fields ?? {}))
    bytes += 32 + (typeof value === 'string' ? value : (JSON.stringify(value) ?? '')).length;
  return bytes;
}
