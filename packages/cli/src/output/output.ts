import type { Io } from '../io.js';
import { printable, printableLines, withoutPasswords } from './printable.js';

const eraseLine = '\r\x1b[K';
const ignore = (): void => {};

/** Data goes to stdout, and everything else to stderr. */
export class Output {
  #readerIsGone = false;
  #showsStatus = false;

  constructor(readonly io: Io) {
    // A failed write is reported to its callback. Without a listener it would also end the process.
    for (const stream of [io.stdout, io.stderr])
      if (!stream.listeners('error').includes(ignore)) stream.on('error', ignore);
  }

  /** Writes to stdout, and waits until the text is accepted. Returns false once the reader has closed the pipe. */
  async write(text: string): Promise<boolean> {
    if (this.#readerIsGone) return false;
    this.clearStatus();
    const error = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) => {
      this.io.stdout.write(text, resolve);
    });
    if (error && error.code !== 'EPIPE' && error.code !== 'ECONNRESET') throw error;
    this.#readerIsGone = Boolean(error);
    return !error;
  }

  /** Writes text unchanged to a file or a pipe. For a terminal, control characters are escaped. */
  writeExact(text: string): Promise<boolean> {
    return this.write(this.io.stdout.isTTY ? printableLines(text) : text);
  }

  /** Writes lines of prose to stdout, with control characters escaped. */
  writeLines(lines: readonly string[]): Promise<boolean> {
    return this.write(lines.map((line) => `${printable(line)}\n`).join(''));
  }

  /** Writes a message to stderr, without passwords. */
  say(message: string, end: string = '\n'): void {
    this.clearStatus();
    this.io.stderr.write(printableLines(withoutPasswords(message)) + end);
  }

  get hasStatusLine(): boolean {
    return Boolean(this.io.stderr.isTTY) && this.io.env.TERM !== 'dumb';
  }

  /** Shows one line on a terminal, until the next output replaces it. It must fit the terminal's width. */
  showStatus(line: string): void {
    if (!this.hasStatusLine) return;
    this.io.stderr.write(eraseLine + printable(line));
    this.#showsStatus = true;
  }

  clearStatus(): void {
    if (this.#showsStatus) this.io.stderr.write(eraseLine);
    this.#showsStatus = false;
  }
}
