import type { Server } from './local-postgres.js';
import { findProgram, isAvailable, startLocalServer } from './local-server.js';

const mongod = process.env.RED_TEST_MONGOD || findProgram('mongod');
const canBeInstalled = process.arch === 'x64' && findProgram('micromamba') !== undefined;

export const hasMongodb = isAvailable('MongoDB', mongod, canBeInstalled);

export function startLocalMongodb(): Promise<Server> {
  return startLocalServer(({ folder, port }) => ({
    command: [
      mongod as string,
      `--dbpath=${folder}`,
      '--bind_ip=127.0.0.1',
      `--port=${port}`,
      '--nounixsocket',
      '--wiredTigerCacheSizeGB=0.25',
      '--setParameter=diagnosticDataCollectionEnabled=false',
    ],
    url: `mongodb://127.0.0.1:${port}`,
  }));
}
