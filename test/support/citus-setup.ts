import { createCitusDatabase } from './citus-database.js';

/** Makes a database on the cluster the server of the "citus" project. */
export default async function setup(project) {
  const clusterUrl = process.env.RED_TEST_CITUS_URL;
  const { url, drop } = await createCitusDatabase(clusterUrl, `red_test_${process.pid}_${Date.now()}`);
  project.provide('serverUrl', url);
  project.provide('citusUrl', clusterUrl);
  return drop;
}
