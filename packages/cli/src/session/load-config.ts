import { basename, dirname } from 'node:path';
import * as audit from '@red/audit';
import * as automation from '@red/automation';
import { isWarehouse } from '@red/automation/internal';
import * as connectors from '@red/connectors';
import * as core from '@red/core';
import * as gdpr from '@red/gdpr';
import * as historisation from '@red/historisation';
import * as mirror from '@red/mirror';
import * as registry from '@red/registry';
import * as securityViews from '@red/security-views';
import { createJiti } from 'jiti';
import * as zod from 'zod';

/** A configuration imports the command's own copies, so it needs nothing installed and cannot be of another release. */
const virtualModules = {
  '@red/audit': audit,
  '@red/automation': automation,
  '@red/connectors': connectors,
  '@red/core': core,
  '@red/gdpr': gdpr,
  '@red/historisation': historisation,
  '@red/mirror': mirror,
  '@red/registry': registry,
  '@red/security-views': securityViews,
  zod,
};

export async function loadConfig(path: string): Promise<automation.Warehouse> {
  // A cache would copy the file, with any secret in it, to the temporary folder.
  const jiti = createJiti(path, { virtualModules, fsCache: false, moduleCache: false });
  const warehouse = await jiti.import(path, { default: true }).catch((error: unknown) => {
    throw brokenConfig(path, error);
  });
  if (isWarehouse(warehouse)) return { ...warehouse, root: warehouse.root ?? dirname(path) };
  throw new core.RedError(
    'INVALID_CONFIG',
    `${basename(path)} must end in \`export default defineWarehouse({ ... })\`. Nothing was changed.`,
  );
}

function brokenConfig(path: string, error: unknown): core.RedError {
  const { message = String(error), stack = '' } = Object(error) as Partial<Error>;
  const [problem = ''] = String(message).split('\n');
  const line = /^:(\d+)/.exec(
    `${message}\n${stack}`.split(path).find((after) => /^:\d/.test(after)) ?? '',
  )?.[1];
  const place = `${basename(path)}${line ? `, near line ${line}` : ''}`;
  return new core.RedError('INVALID_CONFIG', `${place}: ${problem.trim()}`, { cause: error });
}
