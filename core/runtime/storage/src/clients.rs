//! Makes each cloud's client. A setting comes from the parameters, else from the cloud's usual
//! variables, and credentials else from the machine's role.

use std::sync::Arc;
use std::time::Duration;

use loadline_model::storage::{ObjectUrl, Service};
use loadline_model::{Error, Params, Result};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::list::PaginatedListStore;
use object_store::{
    BackoffConfig, ClientOptions, CredentialProvider, HeaderValue, ObjectStore, RetryConfig,
    StaticCredentialProvider,
};

use crate::failure;
use crate::network::{CONNECT_TIMEOUT, READ_TIMEOUT, USER_AGENT};

pub(crate) trait Client: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Client for T {}

pub(crate) async fn connect(url: &ObjectUrl, params: &Params) -> Result<Box<dyn Client>> {
    let settings = Settings { url, params, is_anonymous: params.flag("anonymous")? == Some(true) };
    match url.service() {
        Service::S3 => settings.s3().await,
        Service::Google => settings.google().await,
        Service::Azure => settings.azure().await,
        _ => Err(Error::configuration(format!("`{url}` can only be read"))
            .hint("write to s3://, gs://, az:// or a local path")),
    }
}

struct Settings<'a> {
    url: &'a ObjectUrl,
    params: &'a Params,
    is_anonymous: bool,
}

impl Settings<'_> {
    async fn s3(&self) -> Result<Box<dyn Client>> {
        let mut builder = AmazonS3Builder::from_env();
        let of_environment = |key| builder.get_config_value(&key).and_then(trimmed);
        let endpoint = (self.text("endpoint_url")?)
            .or(of_environment(AmazonS3ConfigKey::S3Endpoint))
            .or(of_environment(AmazonS3ConfigKey::Endpoint));
        let region = self.text("region")?.or(of_environment(AmazonS3ConfigKey::Region));
        // The environment's token belongs to the environment's key, so the three are never mixed.
        let given = [self.text("access_key_id")?, self.text("secret_access_key")?];
        let (key, token) = match given {
            [None, None] => (
                [AmazonS3ConfigKey::AccessKeyId, AmazonS3ConfigKey::SecretAccessKey]
                    .map(of_environment),
                of_environment(AmazonS3ConfigKey::Token),
            ),
            given => (given, self.text("session_token")?),
        };
        // These go into headers and a host's name.
        let is_word = |text: &String| text.bytes().all(|it| it.is_ascii_graphic());
        let is_label =
            |text: &String| text.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
        if !key[0].iter().chain(&token).all(is_word) || !region.iter().all(is_label) {
            return Err(self.wrong("its key's id, token or region has a character that none can"));
        }
        match key {
            [Some(key_id), Some(secret_key)] => {
                let credential = AwsCredential { key_id, secret_key, token };
                builder =
                    builder.with_credentials(Arc::new(StaticCredentialProvider::new(credential)));
            }
            [None, None] => {}
            _ => return Err(self.wrong("a key needs both its id and its secret")),
        }
        if let Some(endpoint) = endpoint {
            builder = builder.with_config(AmazonS3ConfigKey::S3Endpoint, self.endpoint(endpoint)?);
        }
        let client = builder
            .with_region(region.as_deref().unwrap_or("us-east-1"))
            .with_bucket_name(self.bucket())
            .with_skip_signature(self.is_anonymous)
            .with_client_options(client_options())
            .with_retry(retries())
            .build()
            .map_err(|error| self.wrong(error))?;
        self.sign_in(client.credentials().as_ref()).await?;
        Ok(Box::new(client))
    }

    async fn google(&self) -> Result<Box<dyn Client>> {
        let key = self.params.read("service_account_key", "a key or a path", |value| {
            value.as_str().map(str::to_owned).or(value.is_object().then(|| value.to_string()))
        })?;
        let mut builder = match key.and_then(trimmed) {
            Some(key) if key.starts_with('{') => {
                GoogleCloudStorageBuilder::new().with_service_account_key(key)
            }
            Some(path) => GoogleCloudStorageBuilder::new().with_service_account_path(path),
            None => GoogleCloudStorageBuilder::from_env(),
        };
        if let Some(endpoint) = self.text("endpoint_url")?.or(variable("STORAGE_EMULATOR_HOST")) {
            builder = builder.with_base_url(&self.endpoint(endpoint)?);
        }
        let client = builder
            .with_bucket_name(self.bucket())
            .with_skip_signature(self.is_anonymous)
            .with_client_options(client_options())
            .with_retry(retries())
            .build()
            // The library's own words may quote the key.
            .map_err(|_| {
                self.wrong("its key cannot be read, or is not a service account's JSON")
            })?;
        self.sign_in(client.credentials().as_ref()).await?;
        Ok(Box::new(client))
    }

    async fn azure(&self) -> Result<Box<dyn Client>> {
        // Hadoop writes `container@account.dfs.core.windows.net`.
        let (container, host) = self.bucket().split_once('@').unwrap_or((self.bucket(), ""));
        let named = host.split('.').next().map(str::to_owned).and_then(trimmed);
        let named = named.or(self.text("account_name")?);
        // An endpoint of another account would lead to that one's container of the same name.
        let of_account = |name: &str| {
            let names =
                |text: &str, own: &String| text.split(['=', ';', '/', '.']).any(|it| it == own);
            variable(name).filter(|text| named.as_ref().is_none_or(|own| names(text, own)))
        };
        let connection = of_account("AZURE_STORAGE_CONNECTION_STRING").unwrap_or_default();
        let of_connection = |name: &str| {
            let mut pairs = connection.split(';').filter_map(|pair| pair.trim().split_once('='));
            pairs.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned())
        };
        let given = [self.text("account_key")?, self.text("sas_token")?];
        let (mut builder, [key, signature]) = match given {
            [None, None] => (
                MicrosoftAzureBuilder::from_env(),
                [
                    of_connection("AccountKey").or(variable("AZURE_STORAGE_KEY")),
                    of_connection("SharedAccessSignature"),
                ],
            ),
            given => (MicrosoftAzureBuilder::new(), given),
        };
        let account = (named.clone())
            .or(of_connection("AccountName"))
            .or(variable("AZURE_STORAGE_ACCOUNT_NAME"))
            .or(variable("AZURE_STORAGE_ACCOUNT"))
            .filter(|name| name.bytes().all(|it| it.is_ascii_alphanumeric()))
            .ok_or_else(|| self.wrong("it needs its `account_name`, or AZURE_STORAGE_ACCOUNT"))?;
        let host = match host.contains('.') {
            true => host.replace(".dfs.", ".blob."),
            false => {
                let suffix = of_connection("EndpointSuffix");
                format!("{account}.blob.{}", suffix.as_deref().unwrap_or("core.windows.net"))
            }
        };
        let endpoint = (self.text("endpoint_url")?)
            .or(of_connection("BlobEndpoint"))
            .or(of_account("AZURE_STORAGE_ENDPOINT"))
            .unwrap_or(format!("https://{host}"));
        if let Some(key) = key {
            builder = builder.with_access_key(key);
        }
        if let Some(signature) = signature {
            builder = builder.with_config(AzureConfigKey::SasKey, signature);
        }
        let client = builder
            .with_endpoint(self.endpoint(endpoint)?)
            .with_account(account)
            .with_container_name(container)
            .with_skip_signature(self.is_anonymous)
            .with_client_options(client_options())
            .with_retry(retries())
            .build()
            // The library's own words may quote the key.
            .map_err(|_| {
                self.wrong("its account key is not base64, or its signature is malformed")
            })?;
        self.sign_in(client.credentials().as_ref()).await?;
        Ok(Box::new(client))
    }

    /// Else a machine with no role would look like a store that is down, and be tried for minutes.
    async fn sign_in<T>(&self, provider: &dyn CredentialProvider<Credential = T>) -> Result<()> {
        if self.is_anonymous {
            return Ok(());
        }
        provider
            .get_credential()
            .await
            .map(drop)
            .map_err(|it| failure::no_credentials(self.url, &it))
    }

    fn bucket(&self) -> &str {
        self.url.store().rsplit('/').next().unwrap_or_default()
    }

    fn text(&self, name: &str) -> Result<Option<String>> {
        Ok(self.params.text(name)?.and_then(trimmed))
    }

    fn endpoint(&self, text: String) -> Result<String> {
        let url = reqwest::Url::parse(&text).ok().filter(|url| {
            matches!(url.scheme(), "http" | "https")
                && url.query().is_none()
                && url.password().is_none()
        });
        url.map(|url| url.as_str().trim_end_matches('/').to_owned())
            .ok_or_else(|| self.wrong("its endpoint must be like `https://host:9000`"))
    }

    fn wrong(&self, cause: impl std::fmt::Display) -> Error {
        Error::configuration(format!("cannot use `{}`: {cause}", self.url.store()))
    }
}

/// A secret that is mounted from a file often ends in a newline. An empty one is not set.
fn trimmed(text: String) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().and_then(trimmed)
}

/// The clouds' own endpoints use TLS, so only one that the user gave can be plain.
fn client_options() -> ClientOptions {
    ClientOptions::new()
        .with_allow_http(true)
        .with_user_agent(HeaderValue::from_static(USER_AGENT))
        .with_timeout_disabled()
        .with_connect_timeout(CONNECT_TIMEOUT)
        .with_read_timeout(READ_TIMEOUT)
}

/// Enough to ride out throttling. A longer outage is left to the load's own retries.
fn retries() -> RetryConfig {
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(3), ..BackoffConfig::default() };
    RetryConfig { backoff, max_retries: 5, ..RetryConfig::default() }
}
