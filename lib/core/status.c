#include <duomask/core.h>

const char *duo_strerror(duo_status status)
{
    switch (status) {
    case DUO_OK:
        return "success";
    case DUO_ERR_RNG_FAILED:
        return "the random source failed";
    case DUO_ERR_RNG_STUCK:
        return "the random source is stuck at one value, or fills less than it is asked to";
    case DUO_ERR_KEY_LENGTH:
        return "the cipher has no key of this length";
    case DUO_ERR_NULL_POINTER:
        return "a pointer is null";
    case DUO_ERR_OVERLAP:
        return "input and output overlap partly";
    case DUO_ERR_NO_KEY:
        return "the context is not initialised, was wiped, or belongs to another cipher";
    case DUO_ERR_NOT_STARTED:
        return "the stream or MAC is not running, or there is no call to resume";
    case DUO_ERR_COUNTER_EXHAUSTED:
        return "the request runs past the stream's last block";
    case DUO_ERR_TAG_MISMATCH:
        return "the tag does not match the message";
    case DUO_ERR_TAG_LENGTH:
        return "the mode has no tag of this length";
    case DUO_ERR_NONCE_LENGTH:
        return "the mode has no nonce of this length";
    case DUO_ERR_MESSAGE_LENGTH:
        return "the message or its associated data is too long for the mode, or not as long as was announced";
    case DUO_ERR_TOO_LONG:
        return "no buffer can have this length";
    case DUO_ERR_KEY_CHANGED:
        return "the cipher was initialised again after the stream or MAC started";
    case DUO_ERR_OUT_OF_ORDER:
        return "the stream cannot take this step now: associated data comes first, and decryption after verification";
    case DUO_ERR_COUNTER_LENGTH:
        return "the derivation has no counter of this length";
    }
    return "unknown status";
}
