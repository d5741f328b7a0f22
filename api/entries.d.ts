// Every public entry. API Extractor follows these into the build, and writes red.api.md.

export * as auditEntry from '@red/audit';
export * as automationEntry from '@red/automation';
export * as cliEntry from '@red/cli';
export * as connectorsEntry from '@red/connectors';
export * as connectorsInfluxdbEntry from '@red/connectors/influxdb';
export * as connectorsMongodbEntry from '@red/connectors/mongodb';
export * as connectorsMysqlEntry from '@red/connectors/mysql';
export * as coreEntry from '@red/core';
export * as coreDrizzleEntry from '@red/core/drizzle';
export * as embeddedEntry from '@red/embedded';
export * as gdprEntry from '@red/gdpr';
export * as historisationEntry from '@red/historisation';
export * as mirrorEntry from '@red/mirror';
export * as registryEntry from '@red/registry';
export * as securityViewsEntry from '@red/security-views';
export * as surrogateKeysEntry from '@red/surrogate-keys';
