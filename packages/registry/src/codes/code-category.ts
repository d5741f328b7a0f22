import { checkInput } from '@red/core/internal';
import { CategoryReader } from './category-reader.js';
import { type CodeEdit, codeSchemas, type EditOptions } from './code-edit.js';
import { editCategory } from './edit-category.js';
import { withCodeStore } from './store-of.js';

type Items<Part extends keyof CodeEdit> = NonNullable<CodeEdit[Part]>;

/** A category of canonical codes. Each change is one transaction, and repeating it changes nothing. */
export class CodeCategory extends CategoryReader {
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

  /** Several of the above at once. */
  change(edit: CodeEdit, options?: EditOptions): Promise<void> {
    return editCategory(this.db, this.name, edit, options);
  }

  /** Deletes entries of the work list that will never get a code. They return if they are seen again. */
  async dismiss(entries: Items<'unmatch'>): Promise<void> {
    const sightings = checkInput(codeSchemas().sightings, entries, 'The entries to dismiss');
    await withCodeStore(this.db, (store) => store.forget(this.name, sightings));
  }
}
