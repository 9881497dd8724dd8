#pragma once
// The plain-struct digests can be copied by value, which lets every worker share one keyed HMAC state.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/crypto.h>
#include <openssl/md5.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
