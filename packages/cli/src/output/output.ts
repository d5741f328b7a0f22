import type { Io } from '../io.js';
import { printable, printableLines, withoutPasswords } from './printable.js';

const eraseLine = '\r\x1b[K';

/** Data goes to stdout, and everything else to stderr. */
export class Output {
  readonly #io: Io;
  #readerIsGone = false;
  #showsStatus = false;

  constructor(io: Io) {
    this.#io = io;
    // A failed write is reported to its callback. Without a listener it would also end the process.
    for (const stream of [io.stdout, io.stderr]) stream.on('error', () => {});
  }

  /** Waits until the text is taken. Gives `false` once the reader has gone, as `head` does. */
  async write(text: string): Promise<boolean> {
    if (this.#readerIsGone) return false;
    this.clearStatus();
    const error = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) => {
      this.#io.stdout.write(text, resolve);
    });
    if (error && error.code !== 'EPIPE' && error.code !== 'ECONNRESET') throw error;
    this.#readerIsGone = Boolean(error);
    return !error;
  }

  /** Text that a file or a pipe gets exactly, and a terminal without its control characters. */
  writeExact(text: string): Promise<boolean> {
    return this.write(this.#io.stdout.isTTY ? printableLines(text) : text);
  }

  /** Lines for a person, as data. */
  writeLines(lines: readonly string[]): Promise<boolean> {
    return this.write(lines.map((line) => `${printable(line)}\n`).join(''));
  }

  say(message: string, end: string = '\n'): void {
    this.clearStatus();
    this.#io.stderr.write(printableLines(withoutPasswords(message)) + end);
  }

  get hasStatusLine(): boolean {
    return Boolean(this.#io.stderr.isTTY) && this.#io.env.TERM !== 'dumb';
  }

  /** One line on a terminal, which the next output replaces. It must fit the width. */
  showStatus(line: string): void {
    if (!this.hasStatusLine) return;
    this.#io.stderr.write(eraseLine + printable(line));
    this.#showsStatus = true;
  }

  clearStatus(): void {
    if (this.#showsStatus) this.#io.stderr.write(eraseLine);
    this.#showsStatus = false;
  }
}
