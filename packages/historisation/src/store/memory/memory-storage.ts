import type { MemoryTransaction } from '@red/core';
import { millisecondsOfTimestamp, timestampOfMilliseconds, undoablePut } from '@red/core/internal';
import { closedBy, isBelieved, isKnownAt, openedBy } from '../../model/timeline/key-history.js';
import type { Clock, FingerprintStore, FusionStore, LinkStore, Storage } from '../stores.js';
import { memoryCatalog } from './memory-catalog.js';
import { memoryControl } from './memory-control.js';
import { memoryDisposal } from './memory-disposal.js';
import { memoryHistory } from './memory-history.js';
import { memoryLifecycle } from './memory-lifecycle.js';
import { memoryStaging } from './memory-staging.js';
import { clear, type MemoryTable, memoryState } from './memory-state.js';

export function memoryStorage(tx: MemoryTransaction): Storage {
  return {
    catalog: memoryCatalog(tx),
    clock: memoryClock(tx),
    ...memoryLifecycle(tx),
    table(table) {
      const state = memoryState(tx).tables.get(table.name) as MemoryTable;
      return {
        history: memoryHistory(tx, state, table),
        control: memoryControl(tx, state, table.name),
        staging: memoryStaging(tx, state),
        fingerprints: memoryFingerprints(tx, state),
        links: memoryLinks(tx, state),
        fusions: memoryFusions(tx, state),
        disposal: memoryDisposal(tx, state),
        keepUp: async () => {},
      };
    },
  };
}

/** It counts on where the wall clock stands still, so it also works under a test's fake timers. */
function memoryClock(tx: MemoryTransaction): Clock {
  const state = memoryState(tx);
  const advance = (least: number): string => {
    state.lastTime = Math.max(Date.now(), least);
    return timestampOfMilliseconds(state.lastTime);
  };
  return {
    stamp: async (_tables, floor) =>
      advance(Math.max(state.lastTime, floor ? millisecondsOfTimestamp(floor) : 0) + 1),
    async settled() {
      const now = advance(state.lastTime);
      return { now, settled: now };
    },
  };
}

function memoryFingerprints(tx: MemoryTransaction, { fingerprints }: MemoryTable): FingerprintStore {
  return {
    async read(domain, signature) {
      const stored = fingerprints.get(domain);
      return stored?.signature === signature ? stored : undefined;
    },
    write(domain, signature, kept, { run, seed, segments }) {
      const earlier = fingerprints.get(domain)?.segments.slice(0, kept) ?? [];
      undoablePut(tx, fingerprints, domain, { run, seed, signature, segments: [...earlier, ...segments] });
    },
    clear: () => clear(tx, fingerprints),
  };
}

function memoryLinks(tx: MemoryTransaction, { links }: MemoryTable): LinkStore {
  return {
    of: async (keys) => keys.flatMap((bsk) => links.get(bsk) ?? []),
    add(added) {
      for (const link of added) undoablePut(tx, links, link.bsk, [...(links.get(link.bsk) ?? []), link]);
    },
    indexParents() {},
    remove(keys) {
      for (const bsk of keys) undoablePut(tx, links, bsk, undefined);
    },
  };
}

function memoryFusions(tx: MemoryTransaction, { fusions }: MemoryTable): FusionStore {
  return {
    list: async (knownAt) =>
      [...fusions.values()]
        .flat()
        .filter((fusion) => (knownAt ? isKnownAt(fusion, knownAt) : isBelieved(fusion))),
    add: (run, added) =>
      undoablePut(
        tx,
        fusions,
        run.id,
        added.map((fusion) => ({ ...fusion, ...openedBy(run) })),
      ),
    close: (of, by) =>
      undoablePut(
        tx,
        fusions,
        of,
        fusions.get(of)?.map((fusion) => closedBy(fusion, by)),
      ),
    remove: (of) => undoablePut(tx, fusions, of, undefined),
  };
}
