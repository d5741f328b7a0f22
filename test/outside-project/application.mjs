import * as audit from '@red/audit';
import * as automation from '@red/automation';
import * as cli from '@red/cli';
import { connect, inMemory } from '@red/core';
import * as gdpr from '@red/gdpr';
import * as registry from '@red/registry';
import * as securityViews from '@red/security-views';
import { loadEverySource } from './load-every-source.mjs';

async function main({ SERVER_URL: url, PREFIX: prefix }) {
  const inMemoryRows = await loadEverySource(inMemory(), { geometry: true });
  const serverRows = url ? await loadEverySource(await connect(url, { prefix }), { url }) : [];
  // This keeps all of these packages in a bundle.
  const isWhole = [audit, automation, cli, gdpr, registry, securityViews].every(
    (each) => Object.keys(each).length > 0,
  );
  console.log(JSON.stringify({ inMemoryRows, serverRows, isWhole }));
}

main(process.env);
