import { isDeepStrictEqual } from 'node:util';
import { checkLimit } from '../../limits.js';
import type { CodeBook } from './code-book.js';
import {
  type Association,
  type CategoryEntry,
  type CodeEntry,
  identityOf,
  type NewChange,
  type Subject,
} from './code-change.js';
import type { AssociationInput, CheckedEdit } from './code-edit.js';
import { ambiguousMatch, contradiction, definedTwice, unknownCode } from './edit-errors.js';
import { findAmbiguity, type MatchCode } from './match-code.js';

interface Edit extends Omit<CheckedEdit, 'define'> {
  readonly define: readonly CodeEntry[];
  readonly settings: CategoryEntry;
  readonly replace: boolean;
}

interface Draft {
  /** With the changes applied. */
  readonly book: CodeBook;
  readonly changes: NewChange[];
}

/**
 * Turns an edit into changes. An edit that repeats what is stored gives none. `others` holds the other
 * categories that its new associations point to.
 */
export function planEdit(book: CodeBook, edit: Edit, others: ReadonlyMap<string, CodeBook>): Draft {
  const draft: Draft = { book: book.copy(), changes: [] };
  if (!isDeepStrictEqual(book.settings, edit.settings))
    set(draft, { subject: 'category', entry: edit.settings });

  for (const input of edit.dissociate) {
    const association = { subject: 'association', entry: associationOf(book.category, input) } as const;
    if (draft.book.associations.has(identityOf(association))) remove(draft, association);
  }
  for (const { value, context } of edit.unmatch) {
    const entry = draft.book.matchFor(value, context);
    if (entry) remove(draft, { subject: 'match', entry });
  }
  if (edit.remove.length > 0) removeCodes(draft, new Set(edit.remove));
  defineCodes(draft, edit.define);
  addMatches(draft, edit.match, edit.replace);
  for (const input of edit.associate) addAssociation(draft, associationOf(book.category, input), others);

  // Taking a match code away can uncover an ambiguity too.
  const touched = draft.changes.flatMap(({ subject, entry }) => (subject === 'match' ? [entry.value] : []));
  for (const value of new Set(touched)) {
    const ambiguity = findAmbiguity(draft.book.matches.get(value) ?? []);
    if (ambiguity) throw ambiguousMatch(book.category, ambiguity);
  }
  return draft;
}

export function associationOf(category: string, { code, name, to }: AssociationInput): Association {
  return { name, from: { category, code }, to: typeof to === 'string' ? { category, code: to } : to };
}

function set({ book, changes }: Draft, subject: Subject, removed: boolean = false): void {
  const change = { ...subject, category: book.category, removed };
  book.apply(change);
  changes.push(change);
  if (change.subject !== 'association') return;
  for (const { category } of [change.entry.from, change.entry.to]) {
    if (category !== book.category) changes.push({ ...change, category });
  }
}

function remove(draft: Draft, subject: Subject): void {
  set(draft, subject, true);
}

/** Also removes the codes' match codes, and their associations in both directions. */
function removeCodes(draft: Draft, codes: ReadonlySet<string>): void {
  const { book } = draft;
  for (const entry of [...book.matches.values()].flat()) {
    if (codes.has(entry.code)) remove(draft, { subject: 'match', entry });
  }
  for (const entry of book.associations.values()) {
    const ends = [entry.from, entry.to].filter(({ category }) => category === book.category);
    if (ends.some(({ code }) => codes.has(code))) remove(draft, { subject: 'association', entry });
  }
  for (const code of codes) {
    const entry = book.codes.get(code);
    if (entry) remove(draft, { subject: 'code', entry });
  }
}

function defineCodes(draft: Draft, entries: readonly CodeEntry[]): void {
  const listed = new Set<string>();
  for (const entry of entries) {
    if (!isDeepStrictEqual(draft.book.codes.get(entry.code), entry)) {
      if (listed.has(entry.code)) throw definedTwice(entry.code);
      set(draft, { subject: 'code', entry });
    }
    listed.add(entry.code);
  }
}

function addMatches(draft: Draft, entries: readonly MatchCode[], replace: boolean): void {
  const { book } = draft;
  const listed = new Set<MatchCode>();
  for (const entry of entries) {
    if (!book.codes.has(entry.code)) throw unknownCode({ category: book.category, code: entry.code });
    const earlier = book.matchFor(entry.value, entry.context);
    if (earlier?.code === entry.code) {
      listed.add(earlier);
      continue;
    }
    if (earlier && (!replace || listed.has(earlier))) throw contradiction(book.category, earlier, entry);
    set(draft, { subject: 'match', entry });
    listed.add(entry);
    const contexts = book.matches.get(entry.value)?.length ?? 0;
    checkLimit('contextsPerValue', contexts, 'Too many contexts for one value');
  }
}

function addAssociation(draft: Draft, entry: Association, others: ReadonlyMap<string, CodeBook>): void {
  for (const end of [entry.from, entry.to]) {
    const book = end.category === draft.book.category ? draft.book : others.get(end.category);
    if (!book?.codes.has(end.code)) throw unknownCode(end);
  }
  const association = { subject: 'association', entry } as const;
  if (!draft.book.associations.has(identityOf(association))) set(draft, association);
}
