"""The AWS SDK's own Signature Version 4, as a judge of ours. It runs in Spark's JVM, which has the SDK."""

import re
from urllib.parse import parse_qsl, urlsplit


def authorization(jvm, request, service, region, keys):
    """The SDK's header for a recorded request, over the headers that it claims to have signed and at its time."""
    aws, java = jvm.software.amazon.awssdk, jvm.java
    url = urlsplit(request.path)
    builder = aws.http.SdkHttpFullRequest.builder().uri(java.net.URI(f"http://{request.headers['host']}"))
    builder.method(aws.http.SdkHttpMethod.fromValue(request.method)).encodedPath(url.path)
    builder.contentStreamProvider(aws.core.SdkBytes.fromByteArray(request.body).asContentStreamProvider())
    for name, value in parse_qsl(url.query, keep_blank_values=True):
        builder.appendRawQueryParameter(name, value)
    for name in re.search("SignedHeaders=([^,]*)", request.headers["authorization"])[1].split(";"):
        builder.appendHeader(name, request.headers[name])
    moment = re.sub(r"(....)(..)(..)T(..)(..)", r"\1-\2-\3T\4:\5:", request.headers["x-amz-date"])
    parameters = aws.auth.signer.params.Aws4SignerParams.builder()
    parameters.awsCredentials(aws.auth.credentials.AwsSessionCredentials.create(*keys))
    parameters.signingName(service).signingRegion(aws.regions.Region.of(region))
    parameters.signingClockOverride(java.time.Clock.fixed(java.time.Instant.parse(moment), java.time.ZoneOffset.UTC))
    signed = aws.auth.signer.Aws4Signer.create().sign(builder.build(), parameters.build())
    return signed.firstMatchingHeader("Authorization").get()
