import { fieldKinds, nullField, secondsLength } from '@red/core/internal';
import type { FieldTemplate } from '../../model/records/record-template.js';

/** The way in which a source writes NULL, true or false. */
interface Spelling {
  readonly stored: string;
  readonly kind: number;
  readonly bytes: Buffer;
}

/**
 * How a delivery writes one column. Each choice is learnt from the first field that shows it, and a `fits` method says
 * whether a field follows it.
 */
export class FieldStyle {
  readonly #spellings: Spelling[] = [];
  #quoted: boolean | undefined;
  #timestamp: NonNullable<FieldTemplate['timestamp']> | undefined;

  fitsQuotes(kind: number, needsQuotes: boolean): boolean {
    const isQuoted = kind === fieldKinds.quoted || kind === fieldKinds.doubled;
    if (needsQuotes) return isQuoted;
    this.#quoted ??= isQuoted;
    return this.#quoted === isQuoted;
  }

  /** Each zone that stands for UTC has its own length. */
  fitsTimestamp(bytes: Buffer, start: number, zone: number, end: number): boolean {
    const separator = String.fromCharCode(bytes[start + 10] as number);
    const decimals = Math.max(0, zone - start - secondsLength - 1);
    this.#timestamp ??= { separator, decimals, zone: bytes.toString('latin1', zone, end) };
    const style = this.#timestamp;
    return style.separator === separator && style.decimals === decimals && style.zone.length === end - zone;
  }

  /** The encoded field that these bytes are known to spell. */
  spelled(kind: number, bytes: Buffer, start: number, end: number): string | undefined {
    for (const spelling of this.#spellings) {
      if (spelling.kind !== kind || spelling.bytes.length !== end - start) continue;
      let at = start;
      while (at < end && bytes[at] === spelling.bytes[at - start]) at++;
      if (at === end) return spelling.stored;
    }
    return undefined;
  }

  /** Remembers the first spelling of NULL, true or false, and says whether this is it. */
  learnSpelling(stored: string, kind: number, bytes: Buffer, start: number, end: number): boolean {
    const isWrittenAsItIs =
      kind !== fieldKinds.doubled && kind !== fieldKinds.json && kind !== fieldKinds.absent;
    if (!isWrittenAsItIs || this.#spellingOf(stored)) return false;
    this.#spellings.push({ stored, kind, bytes: Buffer.from(bytes.subarray(start, end)) });
    return true;
  }

  template(): Omit<FieldTemplate, 'before' | 'column'> {
    const [nothing, yes, no] = [nullField, 't', 'f'].map((stored) => this.#spellingOf(stored));
    const quote = nothing?.kind === fieldKinds.quoted ? '"' : '';
    return {
      null: `${quote}${nothing?.bytes ?? ''}${quote}`,
      quoted: this.#quoted ?? false,
      boolean: (yes ?? no) && { true: String(yes?.bytes ?? ''), false: String(no?.bytes ?? '') },
      timestamp: this.#timestamp,
    };
  }

  #spellingOf(stored: string): Spelling | undefined {
    return this.#spellings.find((spelling) => spelling.stored === stored);
  }
}
