import { setImmediate } from 'node:timers/promises';
import { throwIfCancelled } from '@red/core/internal';
import { chunkBytes } from '../files/file-input.js';
import { localName } from '../xml/namespaces.js';
import { XmlParser } from '../xml/xml-parser.js';

/** Names of elements come without their prefix. */
export interface XmlListener {
  open(name: string, attribute: (name: string) => string | undefined): void;
  /** `text` is the text directly before the closing tag. */
  close?(name: string, text: string): void;
}

export const isTrue = (text: string | undefined): boolean => text === '1' || text === 'true';

export async function readXml(bytes: Buffer, listener: XmlListener, signal?: AbortSignal): Promise<void> {
  let text = '';
  const parser = new XmlParser({
    open(name, all) {
      text = '';
      // `:id` finds `r:id` under any prefix, because each writer can choose its own.
      listener.open(
        localName(name),
        (wanted) =>
          all[wanted === ':id' ? (Object.keys(all).find((each) => each.endsWith(wanted)) ?? '') : wanted],
      );
    },
    text(part) {
      text += part;
    },
    close: (name) => listener.close?.(localName(name), text),
  });

  for (let end = 0, left = 0, last = false; !last; ) {
    const start = end - left;
    end += Math.max(chunkBytes, left);
    last = end >= bytes.length;
    left = parser.write({ bytes: bytes.subarray(start, end), last }).length;
    await setImmediate();
    throwIfCancelled(signal);
  }
}

/** Joins the differently formatted parts of a string, without the phonetic hints that East Asian text may carry. */
export class RichText {
  #text = '';
  #beforeHint = '';

  open(name: string): void {
    if (name === 'rPh') this.#beforeHint = this.#text;
  }

  close(name: string, text: string): void {
    if (name === 't') this.#text += text;
    else if (name === 'rPh') this.#text = this.#beforeHint;
  }

  take(): string {
    const text = this.#text;
    this.#text = '';
    return unescaped(text);
  }
}

/** A workbook writes characters that XML cannot hold as `_x000D_`. */
export function unescaped(text: string): string {
  if (!text.includes('_x')) return text;
  return text.replace(/_x([\da-fA-F]{4})_/g, (_, code: string) =>
    String.fromCharCode(Number.parseInt(code, 16)),
  );
}
