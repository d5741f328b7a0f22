import { TemporaryFile } from '@red/core/internal';
import { keySizes } from '../model/key-sizes.js';
import type { KeyLines } from './key-lines.js';

const pageBits = 16;
const pageBytes = 2 ** pageBits;
const maxUidBytes = 8;
/** Addresses have 32 bits. The margin is for the batch that is under way. */
const maxPages = (2 ** 32 - 2 ** 26) / pageBytes;

/**
 * Entries of a key and its UID, one after another in pages, so that growing copies nothing. A UID takes a byte for
 * each 7 bits. When memory is full, the oldest pages go to a temporary file.
 */
export class KeyPages {
  readonly #file = new TemporaryFile((folder) => `Keys could not be kept in ${folder}.`);
  #last: Uint8Array = new Uint8Array(pageBytes);
  /** The pages in the file come first, and are missing here. */
  readonly #pages: (Uint8Array | undefined)[] = [this.#last];
  #pagesInFile = 0;
  #fileFailed = false;
  /** No entry has the address 0. */
  #end = 1;

  get full(): boolean {
    return this.#fileFailed || this.#pages.length >= maxPages;
  }

  /** Gives the entry's address. The key must be shorter than a page. */
  add({ bytes, starts }: KeyLines, line: number, uid: number): number {
    const start = starts[line] as number;
    const end = starts[line + 1] as number;
    if (this.#end + end - start + maxUidBytes > pageBytes) this.#turnPage();
    const page = this.#last;
    let at = this.#end;
    const address = ((this.#pages.length - 1) << pageBits) | at;
    for (let from = start; from < end; from++) page[at++] = bytes[from] as number;
    let rest = uid;
    for (; rest >= 128; rest = Math.floor(rest / 128)) page[at++] = rest | 128;
    page[at++] = rest;
    this.#end = at;
    return address;
  }

  /** The UID of the entry at the address, if it is this key's. */
  uidAt(address: number, { bytes, starts }: KeyLines, line: number): number | undefined {
    const start = starts[line] as number;
    const end = starts[line + 1] as number;
    let page = this.#pages[address >>> pageBits];
    let at = address & (pageBytes - 1);
    if (!page) {
      page = this.#file.read({ position: address >>> 0, size: end - start + maxUidBytes });
      at = 0;
    }
    for (let from = start; from < end; from++) if (page[at++] !== bytes[from]) return undefined;
    for (let uid = 0, weight = 1; ; weight *= 128) {
      const byte = page[at++] as number;
      uid += (byte & 127) * weight;
      if (byte < 128) return uid;
    }
  }

  /** Reads a byte of the entry, which loads it into the processor's cache. */
  touch(address: number): number {
    return this.#pages[address >>> pageBits]?.[address & (pageBytes - 1)] ?? 0;
  }

  close(): void {
    this.#file.close();
  }

  #turnPage(): void {
    const isOver = (this.#pages.length - this.#pagesInFile) * pageBytes >= keySizes.memoryBytes;
    this.#last = (isOver && this.#moveOldestPage()) || new Uint8Array(pageBytes);
    this.#pages.push(this.#last);
    this.#end = 0;
  }

  /** Gives the page's memory for reuse. Without a file that takes it, the page stays, and no more keys fit. */
  #moveOldestPage(): Uint8Array | undefined {
    if (this.#fileFailed) return undefined;
    const page = this.#pages[this.#pagesInFile] as Uint8Array;
    try {
      this.#file.append(page);
    } catch {
      this.#fileFailed = true;
      return undefined;
    }
    this.#pages[this.#pagesInFile++] = undefined;
    return page;
  }
}
