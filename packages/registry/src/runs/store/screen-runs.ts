import type { Transaction } from '@red/core';
import {
  concealedName,
  erasedKeysIn,
  hasErasedKeys,
  isConcealed,
  Redactor,
} from '@red/surrogate-keys/internal';
import type { NewLogEntry } from '../model/log-entry.js';
import { plainCodes, redactEntry, redactFile, redactLabels } from '../model/redact-run.js';
import type { RunFile } from '../model/run.js';
import type { NewRun, RunStore } from './run-store.js';

function textsOfEntry({ code, message, details }: NewLogEntry): unknown[] {
  return plainCodes.includes(code) ? [] : [code, message, details];
}

/** The texts of a new run that come from the caller, and so may name a person. */
export function textsOfRun(run: NewRun, entry: NewLogEntry): unknown[] {
  const { file, factFamily, parserVersion, channel, user, parameters } = run;
  const labels = [file?.name, file?.target, factFamily, parserVersion, channel, user, parameters];
  return [...labels, ...textsOfEntry(entry)].filter((text) => text !== undefined);
}

/** Wraps a store so that it redacts the keys of erased people, and the names of their files, before it writes. */
export function screenRuns(tx: Transaction, store: RunStore): RunStore {
  async function concealedFile(id: number | undefined): Promise<RunFile | undefined> {
    const [run] = id === undefined ? [] : await store.find({ ids: [id] });
    return run?.file && isConcealed(run.file.name) ? run.file : undefined;
  }

  async function screened(id: number, entries: readonly NewLogEntry[]): Promise<NewLogEntry[]> {
    const texts = entries.flatMap(textsOfEntry);
    if (texts.length === 0 || !(await hasErasedKeys(tx))) return [...entries];
    const file = await concealedFile(id);
    // RED's errors give a file's name in quotes.
    const quoted = entries.flatMap(({ message }) => message.split('"'));
    const names = quoted
      .filter((text) => concealedName(text) === file?.name)
      .map((text) => ({ text, nouns: [] }));
    const redactors = [new Redactor(names), await erasedKeysIn(tx, texts)];
    return entries.map((entry) =>
      redactors.reduce((left, redactor) => redactEntry(left, redactor, 'any'), entry),
    );
  }

  return {
    ...store,
    async insert(run, entry) {
      const texts = textsOfRun(run, entry);
      if (texts.length === 0 || !(await hasErasedKeys(tx))) return store.insert(run, entry);
      const redactor = await erasedKeysIn(tx, texts);
      // A person's name in a file name cannot be recognised. If the file was loaded before, reuse its redacted name.
      const earlier = run.file && (await concealedFile((await store.loadedRuns({ file: run.file }))[0]?.id));
      const shownFile = earlier ?? (run.file && redactFile(run.file, redactor));
      return store.insert(
        { ...redactLabels(run, redactor, 'any'), shownFile },
        redactEntry(entry, redactor, 'any'),
      );
    },
    append: async (id, entries) => store.append(id, await screened(id, entries)),
    // No `await` for a plain entry, so that the statement shares a round trip with the work before it.
    end: (id, end) =>
      plainCodes.includes(end.entry.code)
        ? store.end(id, end)
        : screened(id, [end.entry]).then(([entry = end.entry]) => store.end(id, { ...end, entry })),
  };
}
