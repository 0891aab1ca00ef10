//! Asks the server, over a second connection, to cancel a query.
//!
//! libpq then waits for the server to hang up. The driver hangs up first, which can crash
//! PgBouncer 1.18, so it is given streams that wait instead.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::TryFutureExt;
use futures_util::future::MapOk;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpStream, UnixStream};
use tokio_postgres::tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream};
use tokio_postgres::{CancelToken, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Server;

impl Server {
    pub(crate) async fn cancel(
        &self,
        token: CancelToken,
        mut tls: MakeRustlsConnect,
    ) -> Result<(), Box<dyn std::error::Error>> {
        if self.is_socket() {
            let socket =
                UnixStream::connect(format!("{}/.s.PGSQL.{}", self.host, self.port)).await?;
            return Ok(token.cancel_query_raw(Patient(socket), NoTls).await?);
        }
        let host = self.address.map_or_else(|| self.host.clone(), |address| address.to_string());
        let socket = TcpStream::connect((host, self.port)).await?;
        let tls = MakeTlsConnect::<Patient<TcpStream>>::make_tls_connect(&mut tls, &self.name())?;
        Ok(token.cancel_query_raw(Patient(socket), Patient(tls)).await?)
    }
}

/// A stream that shuts down by waiting for the other side to do so, or a maker of such streams.
struct Patient<T>(T);

impl<S: AsyncRead + Unpin> AsyncRead for Patient<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Patient<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    /// The server sends no answer, so a read ends only when it hangs up, in whatever way.
    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let _ = ready!(self.poll_read(context, &mut ReadBuf::new(&mut [0])));
        Poll::Ready(Ok(()))
    }
}

impl<S: TlsStream + Unpin> TlsStream for Patient<S> {
    fn channel_binding(&self) -> ChannelBinding {
        self.0.channel_binding()
    }
}

impl<S, T: TlsConnect<S>> TlsConnect<S> for Patient<T> {
    type Stream = Patient<T::Stream>;
    type Error = T::Error;
    type Future = MapOk<T::Future, fn(T::Stream) -> Self::Stream>;

    fn connect(self, stream: S) -> Self::Future {
        self.0.connect(stream).map_ok(Patient)
    }
}
