import { advise, limits, remedy } from '@red/core/internal';
import { matchesPath } from './element-path.js';
import {
  documentNamespaces,
  isDeclaration,
  localName,
  type Namespaces,
  namespaceOf,
  schemaInstance,
  withDeclarations,
} from './namespaces.js';
import { Outline } from './outline.js';
import type { XmlOptions } from './xml-options.js';
import type { XmlEvents } from './xml-parser.js';
import { XmlProblem } from './xml-problem.js';

const maxDepth = 100;
const maxOutlines = 100_000;
/** What an element or attribute counts towards the size of a record, beside its text. */
const fieldBytes = 16;

type Attributes = Readonly<Record<string, string>>;

/** An element that is open. One frame serves all elements of a depth. */
class Frame {
  number = 0;
  namespaces: Namespaces = documentNamespaces;
  lastChild: Outline | undefined = undefined;
  /** Its fields so far: by place in a record, and by key within one. */
  fields: unknown[] | Record<string, unknown> | undefined = undefined;
  /** Where its text begins among the record's pieces of text. */
  firstPiece = 0;
  hasText = false;
  isNil = false;

  constructor(public outline: Outline) {}
}

/** Builds the outline of a document, and collects its records. Each is an array, which has a hole for a missing field. */
export class RecordCollector implements XmlEvents {
  readonly document: Outline = new Outline(undefined, 'element', '', '');
  /** The outline of the records, once the first has begun. */
  record: Outline | undefined = undefined;
  records: unknown[][] = [];
  readonly #frames = [new Frame(this.document)];
  #frame = this.#frames[0] as Frame;
  #depth = 0;
  /** The depth of the open record, or 0. */
  #recordDepth = 0;
  #elements = 0;
  #outlines = 0;
  #pieces: string[] = [];
  #recordSize = 0;

  constructor(
    private readonly options: Pick<XmlOptions, 'lists' | 'nullMarker'>,
    private readonly isRecord: (outline: Outline) => boolean,
  ) {}

  open(name: string, attributes: Attributes): void {
    if (++this.#depth > maxDepth) throw tooLarge(`elements are nested over ${maxDepth} deep`);
    const parent = this.#frame;
    const namespaces = withDeclarations(parent.namespaces, attributes);
    // mysqldump and others write each value as `<field name="id">`.
    const given = name === 'field' && !this.options.lists?.includes(name) ? attributes.name : undefined;
    let outline = given
      ? this.#child(parent.outline, 'element', given)
      : this.#element(parent, name, namespaces);
    if (outline.lastParent === parent.number) outline.repeats = true;
    outline.lastParent = parent.number;

    this.#frames[this.#depth] ??= new Frame(outline);
    const frame = this.#frames[this.#depth] as Frame;
    frame.fields = undefined;
    if (outline.isRecord) {
      this.record ??= outline;
      outline = this.record;
      this.#recordDepth = this.#depth;
      this.#recordSize = 0;
      this.#pieces = [];
      frame.fields = [];
    }
    frame.outline = outline;
    frame.number = ++this.#elements;
    frame.namespaces = namespaces;
    frame.lastChild = undefined;
    frame.firstPiece = this.#pieces.length;
    frame.hasText = frame.isNil = false;
    this.#frame = frame;
    for (const each in attributes)
      if (!given || each !== 'name') this.#attribute(frame, each, attributes[each] as string);
  }

  text(text: string): void {
    this.#frame.hasText ||= !isBlank(text);
    if (this.#recordDepth === 0) return;
    this.#pieces.push(text);
    this.#grow(text.length);
  }

  close(): void {
    const frame = this.#frame;
    const { outline, hasText } = frame;
    const isRecord = this.#depth === this.#recordDepth;
    this.#frame = this.#frames[--this.#depth] as Frame;
    if (hasText) outline.hasText = true;
    if (this.#recordDepth === 0) return;

    if (isRecord) {
      if (hasText) this.#set(frame, this.#child(outline, 'text', outline.local), this.#textOf(frame));
      this.records.push(frame.fields as unknown[]);
      this.#recordDepth = 0;
    } else if (frame.fields) {
      if (hasText) (frame.fields as Record<string, unknown>)['#text'] = this.#textOf(frame);
      this.#set(this.#frame, outline, frame.fields);
    } else this.#set(this.#frame, outline, this.#textOf(frame));
  }

  /** All text within an element, that of its children included. A line end between its tags is only layout. */
  #textOf({ firstPiece, hasText, isNil }: Frame): string | null {
    const pieces = this.#pieces;
    if (isNil || firstPiece === pieces.length) return null;
    const isOnePiece = firstPiece === pieces.length - 1;
    const text = isOnePiece ? (pieces[firstPiece] as string) : pieces.slice(firstPiece).join('');
    if (!isOnePiece && this.#frames[this.#depth + 1]?.fields) this.#grow(text.length);
    return hasText || !text.includes('\n') ? this.#orNull(text) : null;
  }

  #orNull(text: string): string | null {
    return text === '' || text === this.options.nullMarker ? null : text;
  }

  #element(parent: Frame, name: string, namespaces: Namespaces): Outline {
    const { lastChild } = parent;
    let outline = lastChild ? lastChild.next : parent.outline.first;
    if (outline?.written !== name || outline.namespaces !== namespaces) {
      outline = this.#child(parent.outline, 'element', name, namespaces);
      if (outline.written === name) outline.namespaces = namespaces;
      if (lastChild) lastChild.next = outline;
      else parent.outline.first = outline;
    }
    parent.lastChild = outline;
    return outline;
  }

  #attribute(frame: Frame, name: string, value: string): void {
    const { outline, namespaces } = frame;
    let child = outline.plainAttributes.get(name);
    if (!child) {
      if (isDeclaration(name) || name === 'xml:space') return;
      const hasPrefix = name.includes(':');
      if (hasPrefix && namespaceOf(name, namespaces) === schemaInstance) {
        if (localName(name) === 'nil') frame.isNil = /^\s*(?:true|1)\s*$/.test(value);
        return;
      }
      child = this.#child(outline, 'attribute', name, hasPrefix ? namespaces : undefined);
      if (!hasPrefix) outline.plainAttributes.set(name, child);
    }
    if (this.#recordDepth === 0) return;
    this.#grow(value.length);
    this.#set(frame, child, this.#orNull(value));
  }

  #child(parent: Outline, kind: Outline['kind'], name: string, namespaces?: Namespaces): Outline {
    const known = parent.children.length;
    const child = parent.child(kind, name, namespaces);
    if (child.place < known) return child;
    if (++this.#outlines > maxOutlines) throw tooLarge(`it has over ${maxOutlines} different paths`);
    if (this.#recordDepth > 0 && known === limits.columns)
      throw tooLarge(`an element has over ${limits.columns} different fields`);
    if (kind !== 'element') return child;
    if (this.#recordDepth === 0) child.isRecord = this.isRecord(child);
    else child.repeats = this.options.lists?.some((path) => matchesPath(child.path, path)) ?? false;
    return child;
  }

  /** A second value for a field makes it an array. No other value is one. */
  #set(frame: Frame, { place, key }: Outline, value: unknown): void {
    this.#grow(fieldBytes);
    frame.fields ??= Object.create(null);
    const { fields } = frame;
    if (Array.isArray(fields)) fields[place] = withValue(fields[place], value);
    else if (fields) fields[key] = withValue(fields[key], value);
  }

  #grow(size: number): void {
    this.#recordSize += size;
    if (this.#recordSize > limits.recordBytes)
      throw tooLarge(`a record is longer than ${limits.recordBytes / 2 ** 20} MiB`);
  }
}

function withValue(earlier: unknown, value: unknown): unknown {
  if (earlier === undefined) return value;
  if (!Array.isArray(earlier)) return [earlier, value];
  earlier.push(value);
  return earlier;
}

function isBlank(text: string): boolean {
  for (let at = 0; at < text.length; at++) if (text.charCodeAt(at) > 32) return false;
  return true;
}

function tooLarge(problem: string): XmlProblem {
  const advice = advise`Check that ${remedy.option('path')} names the element of one record, or export less`;
  return new XmlProblem(problem, advice, 'LIMIT_EXCEEDED');
}
