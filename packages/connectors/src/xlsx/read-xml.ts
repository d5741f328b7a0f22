/// <reference path="./saxen.d.ts" />
import { setImmediate } from 'node:timers/promises';
import { throwIfCancelled } from '@red/core/internal';
import { Parser } from 'saxen';
import { chunkBytes } from '../files/file-input.js';

/** Names of elements come without their prefix. */
export interface XmlListener {
  open(name: string, attribute: (name: string) => string | undefined): void;
  /** `text` is the text directly before the closing tag. */
  close?(name: string, text: string): void;
}

export const isTrue = (text: string | undefined): boolean => text === '1' || text === 'true';

const localName = (name: string): string => name.slice(name.indexOf(':') + 1);

/** Decodes references such as `&#128512;`, which the parser would cut to 16 bits. */
function withWideCharacters(text: string): string {
  if (!text.includes('&#')) return text;
  return text.replace(/&#(\d+|x[\da-f]+);/gi, (reference, digits: string) => {
    const code = Number(`0${digits}`);
    return code > 0xffff ? String.fromCodePoint(code) : reference;
  });
}

export async function readXml(bytes: Uint8Array, listener: XmlListener, signal?: AbortSignal): Promise<void> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  let text = '';
  const parser = new Parser()
    .on('openTag', (name, attributes, decode) => {
      text = '';
      listener.open(localName(name), (wanted) => {
        const all = attributes();
        // `:id` finds `r:id` under any prefix, because each writer can choose its own.
        const value =
          all[wanted === ':id' ? (Object.keys(all).find((each) => each.endsWith(wanted)) ?? '') : wanted];
        return value && decode(withWideCharacters(value));
      });
    })
    .on('text', (part, decode) => {
      text += decode(withWideCharacters(part.includes('\r') ? part.replace(/\r\n?/g, '\n') : part));
    })
    .on('cdata', (part) => {
      text += part;
    })
    .on('closeTag', (name) => listener.close?.(localName(name), text));

  for (let start = 0; start < bytes.length; start += chunkBytes) {
    parser.write(decoder.decode(bytes.subarray(start, start + chunkBytes), { stream: true }));
    await setImmediate();
    throwIfCancelled(signal);
  }
  parser.end();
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
