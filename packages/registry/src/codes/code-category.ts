import { type Database, transact } from '@red/core';
import { checkInput, compareText } from '@red/core/internal';
import type { z } from 'zod';
import { editCategory } from './edit-category.js';
import type { CodeBook } from './model/code-book.js';
import { type CodeChange, codesOf } from './model/code-change.js';
import { type CodeEdit, codeSchemas, type EditOptions } from './model/code-edit.js';
import { type Code, describeCode } from './model/describe-code.js';
import { bySourceValue, type MatchCode } from './model/match-code.js';
import { bookKnownAt, requireBook } from './read-book.js';
import {
  type AsKnown,
  type AssociatedOptions,
  type ReadOptions,
  type RecordingOptions,
  readSchemas,
  type TranslateOptions,
} from './read-options.js';
import type { UnmatchedValue } from './store/code-store.js';
import { withCodeStore } from './store/store-of.js';
import { type Translator, translatorOf } from './translator.js';
import { readWorkList, recordUnmatched } from './work-list.js';

type Items<Part extends keyof CodeEdit> = NonNullable<CodeEdit[Part]>;

/**
 * A category of canonical codes, from `codeCategory`. Each change is one transaction, and repeating it changes nothing.
 * Each lookup sees all changes that any process has committed before it.
 */
export class CodeCategory {
  constructor(
    private readonly db: Database,
    readonly name: string,
  ) {}

  /** Adds codes, or replaces their texts. A code that was removed gets its old UID back. */
  define(codes: Items<'define'>, options?: EditOptions): Promise<void> {
    return this.change({ define: codes }, options);
  }

  /** Removes codes with their match codes and associations. */
  remove(codes: Items<'remove'>, options?: EditOptions): Promise<void> {
    return this.change({ remove: codes }, options);
  }

  match(matches: Items<'match'>, options?: EditOptions): Promise<void> {
    return this.change({ match: matches }, options);
  }

  unmatch(matches: Items<'unmatch'>, options?: EditOptions): Promise<void> {
    return this.change({ unmatch: matches }, options);
  }

  associate(associations: Items<'associate'>, options?: EditOptions): Promise<void> {
    return this.change({ associate: associations }, options);
  }

  dissociate(associations: Items<'dissociate'>, options?: EditOptions): Promise<void> {
    return this.change({ dissociate: associations }, options);
  }

  /** Makes several changes in one transaction. */
  change(edit: CodeEdit, options?: EditOptions): Promise<void> {
    return editCategory(this.db, this.name, edit, options);
  }

  /** Deletes entries of the work list that will never get a code. They return if they are seen again. */
  async dismiss(entries: Items<'unmatch'>): Promise<void> {
    const sourceValues = checkInput(codeSchemas().sourceValues, entries, 'The entries to dismiss');
    await withCodeStore(this.db, (store) => store.forget(this.name, sourceValues));
  }

  async get(code: string, options?: ReadOptions): Promise<Code | undefined> {
    checkInput(readSchemas().text, code, 'The code');
    const { book, language } = await this.#read(readSchemas().read, options);
    const entry = book.codes.get(code);
    return entry && describeCode(book, entry, language);
  }

  async getByUid(uid: number, options?: ReadOptions): Promise<Code | undefined> {
    checkInput(readSchemas().uid, uid, 'The UID');
    const { book, language } = await this.#read(readSchemas().read, options);
    const entry = [...book.codes.values()].find((each) => each.uid === uid);
    return entry && describeCode(book, entry, language);
  }

  /** All codes, sorted by code. */
  async list(options?: ReadOptions): Promise<Code[]> {
    const { book, language } = await this.#read(readSchemas().read, options);
    return [...book.codes.values()].map((entry) => describeCode(book, entry, language)).sort(byCode);
  }

  async matches(options?: AsKnown): Promise<MatchCode[]> {
    const { book } = await this.#read(readSchemas().asKnown, options);
    const matches = [...book.matches.values()].flat().sort(bySourceValue);
    return matches.map(({ value, code, context }) => ({ value, code, context: { ...context } }));
  }

  /** The codes that the association of this name leads to. */
  async associated(code: string, association: string, options?: AssociatedOptions): Promise<Code[]> {
    checkInput(readSchemas().texts, [code, association], 'The code and the name of the association');
    const { book: own, language, knownAt, inverse } = await this.#read(readSchemas().associated, options);
    const books = new Map([[this.name, own]]);
    const found: Code[] = [];
    for (const { name, from, to } of own.associations.values()) {
      const [near, far] = inverse ? [to, from] : [from, to];
      if (name !== association || near.category !== this.name || near.code !== code) continue;
      const book = books.get(far.category) ?? (await this.#book(knownAt, far.category));
      books.set(far.category, book);
      const entry = book.codes.get(far.code);
      if (entry) found.push(describeCode(book, entry, language));
    }
    return found.sort(byCode);
  }

  /** The canonical code for a source value. */
  async translate(value: string, options?: RecordingOptions): Promise<string | undefined> {
    return (await this.translateMany([value], options))[0];
  }

  async translateMany(
    values: readonly string[],
    options?: RecordingOptions,
  ): Promise<(string | undefined)[]> {
    checkInput(readSchemas().texts, values, 'The values to translate');
    const { book, context, recordUnmatched: record } = await this.#read(readSchemas().recording, options);
    const codes = values.map((value) => book.translate(value, context));
    if (record && codes.includes(undefined)) {
      const missed = new Map<string, number>();
      for (const [index, value] of values.entries()) {
        if (codes[index] === undefined) missed.set(value, (missed.get(value) ?? 0) + 1);
      }
      await transact(this.db, (tx) => recordUnmatched(tx, this.name, context, undefined, missed));
    }
    return codes;
  }

  /** A synchronous translator for hot loops. */
  async translator(options?: TranslateOptions): Promise<Translator> {
    const { book, context } = await this.#read(readSchemas().translate, options);
    return translatorOf(book, context);
  }

  /** The work list: source values that were seen and still have no code, most frequent first. */
  unmatched(): Promise<UnmatchedValue[]> {
    return withCodeStore(this.db, async (store) =>
      readWorkList(store, await requireBook(this.db, store, this.name)),
    );
  }

  /** Every change, or those about one code, oldest first. */
  async history(code?: string): Promise<CodeChange[]> {
    if (code !== undefined) checkInput(readSchemas().text, code, 'The code');
    const changes = await withCodeStore(this.db, (store) => store.changes(this.name, 0));
    return changes.filter((change) => code === undefined || codesOf(change).includes(code));
  }

  /** Checks the options of a lookup, and adds the book that they ask for. */
  async #read<Options extends { knownAt?: string }>(
    schema: z.ZodType<Options>,
    given: unknown = {},
  ): Promise<Options & { book: CodeBook }> {
    const options = checkInput(schema, given, 'The options of the lookup');
    return { ...options, book: await this.#book(options.knownAt, this.name) };
  }

  #book(knownAt: string | undefined, category: string): Promise<CodeBook> {
    return withCodeStore(this.db, (store) =>
      knownAt === undefined ? requireBook(this.db, store, category) : bookKnownAt(store, category, knownAt),
    );
  }
}

function byCode(left: Code, right: Code): number {
  return compareText(left.category, right.category) || compareText(left.code, right.code);
}
