import { verify } from '@red/historisation';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { tinySizes, withSizes } from '../../../test/support/sizes.js';
import { play } from './model/play.js';
import { scenario } from './model/scenarios.js';
import { deployedShapes, effort, seed, shapes } from './model/stage.js';

onEveryAdapter('random loads, edits, corrections and reversals', (open, adapter) => {
  const searches = [...shapes, ...deployedShapes].flatMap((shape) => [
    { title: shape.title, shape, weight: shape.weight, sizes: fc.constant({}) },
    { title: `tiny batches, ${shape.title}`, shape, weight: shape.weight / 2, sizes: tinySizes },
  ]);
  test.each(searches)(
    'agree with the brute-force model at every knownAt: $title',
    { timeout: 120_000 * effort },
    async ({ shape, weight, sizes }) => {
      let db = await open();
      const startAfresh = async () => {
        expect((await verify(db)).problems).toEqual([]);
        db = await open();
      };
      let count = 0;
      const numRuns = Math.ceil(effort * weight * (adapter === 'memory' ? 100 : 6));
      await fc.assert(
        fc.asyncProperty(scenario(shape, 18), sizes, async (steps, given) => {
          // Thousands of tables in one warehouse would make a long search slow.
          if (++count % 50 === 0) await startAfresh();
          await withSizes(given, () => play(db, shape, `t${count}`, steps));
        }),
        { seed: seed + adapter.length + adapter.charCodeAt(0), numRuns, endOnFailure: adapter !== 'memory' },
      );
      expect((await verify(db)).problems).toEqual([]);
    },
  );
});
