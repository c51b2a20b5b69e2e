#include "study/analyze/analyze.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"

namespace simeck {
namespace {

const Cipher& analyzable(const Cipher& cipher) {
    if (cipher.is_aead()) {
        throw Error(ErrorKind::usage,
                    fmt::format("cannot analyze {}: it runs inside OpenSSL, and the tests need a "
                                "cipher's rounds and counter",
                                cipher.name),
                    "choose a Simeck, SIMON or Speck cipher");
    }
    return cipher;
}

/// Enough decimals to tell a value from the ends of a range `width` wide.
std::string rounded(double value, double width) {
    if (std::isnan(value)) return "-";
    const double decimals =
        width > 0 ? std::clamp(2 - std::floor(std::log10(width)), 0.0, 12.0) : 4;
    return fmt::format("{:.{}f}", value, static_cast<int>(decimals));
}

}  // namespace

CipherSubject::CipherSubject(const Cipher& cipher, unsigned rounds, KernelChoice choice)
    : engine_(analyzable(cipher), choice),
      rounds_(rounds),
      keys_(engine_.expand_reduced(Bytes(cipher.key_bytes), rounds)) {}

Results analyze(Subject& subject, Message& message, uint64_t seed, Reporter& reporter) {
    Analysis analysis{subject, Chooser(seed), reporter};
    const Sample sample = test_ciphertext(analysis, message);
    test_sample(analysis, sample);
    // The chooser starts afresh, so that these verdicts do not depend on the message.
    analysis.chooser = Chooser(~seed);
    test_keystream(analysis);

    Table tests{"tests"};
    bool passed = true;
    for (const Verdict& verdict : analysis.verdicts) {
        passed = passed && verdict.passed;
        tests.add({{"name", verdict.name},
                   {"statistic", verdict.statistic},
                   {"expected", verdict.expected},
                   {"low", verdict.low},
                   {"high", verdict.high},
                   {"p_value", verdict.p_value},
                   {"passed", verdict.passed},
                   {"plaintext", verdict.plaintext},
                   {"measures", verdict.measures}});
    }
    Results results = std::move(analysis.details);
    results.fields.insert(results.fields.begin(), {{"seed", seed},
                                                   {"input", message.name()},
                                                   {"bytes", sample.message_bytes},
                                                   {"false_alarm_rate", false_alarm_rate},
                                                   {"passed", passed}});
    results.tables.insert(results.tables.begin(), std::move(tests));
    if (!analysis.skipped.rows.empty()) results.tables.push_back(std::move(analysis.skipped));
    return results;
}

Table readable_verdicts(const Table& tests) {
    Table table{tests.name};
    for (size_t row = 0; row < tests.rows.size(); ++row) {
        const auto shown = [&](std::string_view column) {
            return rounded(tests.number(row, column),
                           tests.number(row, "high") - tests.number(row, "low"));
        };
        const double p_value = tests.number(row, "p_value");
        table.add({{"test", tests.text(row, "name")},
                   {"plaintext", shown("plaintext")},
                   {"statistic", shown("statistic")},
                   {"expected", shown("expected")},
                   {"accepted", shown("low") + " to " + shown("high")},
                   {"p", p_value < 1e-12 ? "<1e-12" : fmt::format("{:#.2g}", p_value)},
                   {"verdict", tests.number(row, "passed") != 0 ? "pass" : "FAIL"}});
    }
    return table;
}

std::string conclusion_of(const Results& results) {
    const Table& tests = *results.table("tests");
    size_t failed = 0;
    for (size_t row = 0; row < tests.rows.size(); ++row) failed += tests.number(row, "passed") == 0;
    const Cell* rate = results.field("false_alarm_rate");
    const std::string odds = "at a false-alarm rate of " + (rate ? to_text(*rate) : "?") + " each";
    if (failed > 0) {
        return fmt::format("FAILED {} of {} tests, {}.", failed, tests.rows.size(), odds);
    }
    return fmt::format("Passed all {} tests{}, {}. That is no proof of security.",
                       tests.rows.size(), results.table("skipped") ? " that ran" : "", odds);
}

void stream_keystream(Subject& subject, uint64_t seed, uint64_t bytes,
                      const std::function<bool(ByteView)>& write) {
    Chooser chooser(seed);
    subject.set_key(chooser.bytes(subject.cipher().key_bytes));
    const Bytes iv = chooser.bytes(subject.cipher().block_bytes);
    Bytes piece;
    for (uint64_t done = 0; done < bytes; done += piece.size()) {
        piece.assign(std::min<uint64_t>(bytes - done, 8192 * iv.size()), 0);
        subject.ctr(iv, done / iv.size(), piece);
        if (!write(piece)) return;
    }
}

}  // namespace simeck
