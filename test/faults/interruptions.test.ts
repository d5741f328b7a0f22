import { setTimeout } from 'node:timers/promises';
import { describe, onTestFinished, test } from 'vitest';
import { scratchFolder, serverUrl, uniquePrefix } from '../support/adapters.js';
import { postgresBinaries, startLocalPostgres } from '../support/local-postgres.js';
import { startActor } from './actor.js';
import { effort, seed } from './model.js';
import { seededRandom } from './random.js';
import { playStory } from './story.js';
import { startTripwire } from './tripwire.js';

/** The shop's one process, which another replaces after a kill. */
async function startLoader(opening) {
  let actor: Awaited<ReturnType<typeof startActor>>;
  async function replace() {
    actor = await startActor();
    await actor.perform({ type: 'open', ...opening });
  }
  await replace();
  return {
    replace,
    attempt: (step) => actor.attempt(step),
    perform: (step) => actor.perform(step),
    kill: () => actor.kill(),
  };
}

/** Strikes at any of the messages that the last such step sent, and one time in four at the commit. */
async function serverStage(url, random, { fault, mortal = false, uncertain }) {
  const tripwire = await startTripwire(url);
  const loader = await startLoader({ target: tripwire.url, prefix: uniquePrefix() });
  const lengths = {};
  return {
    uncertain,
    attempt: loader.attempt,
    async perform(step) {
      const { reply, messages } = await tripwire.watch(() => loader.perform(step));
      lengths[step.type] = messages;
      return reply;
    },
    async disturb(step) {
      const outcome = await tripwire.watch(() => loader.attempt(step), {
        at: random.below(4) === 0 ? 'commit' : 1 + random.below(lengths[step.type]),
        share: random.pick([1, 1, 1, random.fraction(), 0]),
        pause: random.below(4),
        fault: () => fault(loader),
      });
      if (outcome.struck && mortal) await loader.replace();
      return outcome;
    },
  };
}

/** Kills within the time that the same process has just taken for such a step. */
async function folderStage(random) {
  const loader = await startLoader({ target: scratchFolder() });
  const durations = {};
  return {
    uncertain: ['SIGKILL'],
    attempt: loader.attempt,
    rehearse: (completeStep) => completeStep(),
    async perform(step) {
      const start = performance.now();
      const value = await loader.perform(step);
      durations[step.type] = performance.now() - start;
      return value;
    },
    async disturb(step) {
      const answer = loader.attempt(step);
      await Promise.race([answer, setTimeout(random.fraction() * durations[step.type])]);
      await loader.kill();
      const reply = await answer;
      await loader.replace();
      return { reply, struck: reply.code === 'SIGKILL' };
    },
  };
}

function story(title, count, stageOf, { skip = false } = {}) {
  test(title, { skip, timeout: 120_000 * effort }, async () => {
    const random = seededRandom(`${seed}-${count}`);
    const tally = await playStory(await stageOf(random), random, count * effort);
    if (effort > 1) console.log(title, JSON.stringify(tally));
  });
}

describe('a load, reversal or erasure is whole or undone, as its caller is told, and can be retried', () => {
  const skip = !serverUrl;
  story(
    'when its process is killed (server)',
    3,
    (random) =>
      serverStage(serverUrl, random, {
        fault: (loader) => loader.kill(),
        mortal: true,
        uncertain: ['SIGKILL'],
      }),
    { skip },
  );

  story(
    'when its connection is cut (server)',
    9,
    (random) => serverStage(serverUrl, random, { fault: () => {}, uncertain: [] }),
    { skip },
  );

  story(
    'when a server with full durability crashes',
    2,
    async (random) => {
      const server = await startLocalPostgres(postgresBinaries());
      onTestFinished(() => server.stop());
      return serverStage(server.url, random, { fault: () => server.crash(), uncertain: ['COMMIT_UNKNOWN'] });
    },
    { skip: !postgresBinaries() },
  );

  story('when the process that has the folder is killed (embedded)', 1, folderStage);
});
