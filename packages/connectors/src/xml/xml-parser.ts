/// <reference path="./saxen.d.ts" />
import { isAscii, isUtf8 } from 'node:buffer';
import { advise, limits, remedy } from '@red/core/internal';
import { type Attributes, type Context, Parser } from 'saxen';
import type { Chunk } from '../files/open-content.js';
import { type Doctype, readProlog } from './doctype.js';
import { needsPlainTags, originalName, withPlainTags } from './plain-tags.js';
import { References } from './references.js';
import { malformed, XmlProblem } from './xml-problem.js';

/** Names come with their prefixes. The references in values and text are replaced. */
export interface XmlEvents {
  open(name: string, attributes: Readonly<Record<string, string>>): void;
  text(text: string): void;
  close(name: string): void;
}

/** Parses a document chunk by chunk, and throws an `XmlProblem` unless it is well-formed. */
export class XmlParser {
  readonly #parser = new Parser();
  #references = new References(new Map());
  #defaults: Doctype['defaults'] | undefined;
  #hasRewrittenTags = false;
  #depth = 0;
  #hasRoot = false;
  #firstLine = 1;
  #at: Context | undefined;

  constructor(events: XmlEvents) {
    const refuse = ({ message }: Error, at: Context): never => {
      this.#at = at;
      const isCutOff = /^unclosed|end of file/.test(message);
      throw isCutOff ? new XmlProblem('it is cut off') : malformed(message.replace(/<.*> /, ''));
    };
    this.#parser
      .on('openTag', (written, attributes, _decode, _isEmpty, at) => {
        this.#at = at;
        if (this.#depth++ === 0 && this.#hasRoot) throw malformed('it has a second root element');
        this.#hasRoot = true;
        const name = this.#hasRewrittenTags ? originalName(written) : written;
        events.open(name, this.#attributes(name, attributes()));
      })
      .on('text', (text, _decode, at) => {
        if (!text.includes('&')) return events.text(text);
        this.#at = at;
        events.text(this.#references.replace(text));
      })
      .on('cdata', (text, at) => (this.#depth > 0 ? events.text(text) : refuse(new Error('stray CDATA'), at)))
      .on('closeTag', (name) => {
        this.#depth--;
        events.close(name);
      })
      .on('attention', (_text, _decode, at) => refuse(new Error('stray declaration'), at))
      .on('warn', refuse)
      .on('error', refuse);
  }

  /** The line that the parser has reached. */
  get line(): number {
    return this.#firstLine + (this.#at?.().line ?? 0);
  }

  /** Gives the bytes that it has left, with which the next chunk must begin. */
  write({ bytes, last }: Chunk): Buffer {
    let start = 0;
    if (!this.#defaults) {
      // UTF-16 without a byte order mark can be valid UTF-8, but is full of NULs.
      if (bytes.subarray(0, 4).includes(0)) throw notUtf8();
      const prolog = readProlog(bytes, last);
      if (!prolog) return bytes;
      start = prolog.length;
      this.#defaults = prolog.doctype.defaults;
      this.#references = new References(prolog.doctype.entities);
      this.#countLines(textOf(bytes.subarray(0, start)).text);
    }
    const end = last ? bytes.length : endOfWholeMarkup(bytes, start);
    if (bytes.length - end > limits.recordBytes) {
      const problem = `a text or a tag is longer than ${limits.recordBytes / 2 ** 20} MiB`;
      throw new XmlProblem(problem, 'Look there for markup that is never closed', 'LIMIT_EXCEEDED');
    }
    const { text, ascii } = textOf(bytes.subarray(start, end));
    const rewrites = needsPlainTags(text, ascii);
    this.#hasRewrittenTags ||= rewrites;
    this.#references.startPiece(text.length);
    this.#parser.write(rewrites ? withPlainTags(text) : text);
    this.#countLines(text);
    if (last) this.#end();
    return bytes.subarray(end);
  }

  #end(): void {
    try {
      this.#parser.end();
    } finally {
      this.#at = undefined;
    }
  }

  #countLines(text: string): void {
    let lines = 0;
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) lines++;
    this.#firstLine += lines;
    this.#at = undefined;
  }

  #attributes(element: string, written: Attributes): Attributes {
    let all = written;
    if (this.#hasRewrittenTags)
      all = Object.fromEntries(Object.entries(all).map(([name, value]) => [originalName(name), value]));
    const defaults = this.#defaults?.size ? this.#defaults.get(element) : undefined;
    if (defaults) {
      for (const [name, value] of Object.entries(defaults))
        this.#references.charge(name.length + value.length);
      all = { ...defaults, ...all };
    }
    for (const name in all) {
      const value = all[name] as string;
      if (!/[&<\t\n]/.test(value)) continue;
      if (value.includes('<')) throw malformed('an attribute holds a <');
      all[name] = this.#references.replace(value.replace(/[\t\n]/g, ' '));
    }
    return all;
  }
}

function notUtf8(): XmlProblem {
  const advice = advise`Save it as UTF-8, or set ${remedy.option('encoding')}, such as 'windows-1252' or 'utf-16le'`;
  return new XmlProblem('the bytes are not UTF-8 text', advice, 'INVALID_ENCODING');
}

/** XML reads every line end as a line feed. */
function textOf(bytes: Buffer): { text: string; ascii: boolean } {
  const ascii = isAscii(bytes);
  if (!ascii && !isUtf8(bytes)) throw notUtf8();
  if (bytes.includes(0)) throw malformed('it holds a NUL character');
  const text = bytes.toString(ascii ? 'latin1' : 'utf8');
  return { text: bytes.includes(0x0d) ? text.replace(/\r\n?/g, '\n') : text, ascii };
}

const sections = [
  ['<![CDATA[', ']]>'],
  ['<!--', '-->'],
  ['<?', '?>'],
] as const;

/** A place outside any tag or section. saxen misreads a tag that is cut after a `>` within an attribute. */
function endOfWholeMarkup(bytes: Buffer, start: number): number {
  let afterSections = start;
  // These characters are rare, and so much faster to search for than `<`.
  let [bang, question] = [bytes.indexOf(0x21, start), bytes.indexOf(0x3f, start)];
  while (bang >= 0 || question >= 0) {
    const found = question < 0 || (bang >= 0 && bang < question) ? bang : question;
    let next = found + 1;
    const head = bytes[found - 1] === 0x3c ? bytes.toString('latin1', found - 1, found + 8) : '';
    const section = head && sections.find(([opening]) => head.startsWith(opening));
    if (section) {
      const closing = bytes.indexOf(section[1], found);
      if (closing < 0) return Math.max(afterSections, bytes.lastIndexOf(0x3e, found) + 1);
      next = afterSections = closing + section[1].length;
    }
    if (bang >= 0 && bang < next) bang = bytes.indexOf(0x21, next);
    if (question >= 0 && question < next) question = bytes.indexOf(0x3f, next);
  }
  return Math.max(afterSections, bytes.lastIndexOf(0x3e, Math.max(0, bytes.lastIndexOf(0x3c))) + 1);
}
